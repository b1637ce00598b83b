name: Release

# A tag vVERSION is tested, built for every target, and published. A run by hand on a branch publishes nothing.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions: {}

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: stable

jobs:
  ci:
    permissions:
      contents: read
    uses: ./.github/workflows/ci.yml

  # This job uses no cache, so that nothing from another run gets into a release.
  archive:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {runner: macos-15, target: x86_64-apple-darwin}
          - {runner: macos-15, target: aarch64-apple-darwin}
          - {runner: windows-2025, target: x86_64-pc-windows-msvc}
          - {runner: windows-11-arm, target: aarch64-pc-windows-msvc}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's version
        if: github.ref_type == 'tag'
        run: grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Install musl, with which the binary is static
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
      - name: Build
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET" --no-self-update
          krew/package --target "$TARGET"
      - name: Check that the archive makes an image that starts
        if: runner.os == 'Linux'
        run: |
          sudo apt-get install -y podman
          krew/image localhost/kubectl-drift target/krew/*.tar.gz
          podman run --rm --pull=never --network=none --read-only localhost/kubectl-drift --version
      - uses: actions/upload-artifact@v7
        with:
          name: archive-${{ matrix.target }}
          path: target/krew/*.tar.gz
          if-no-files-found: error

  describe:
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          pattern: archive-*
          path: target/krew
          merge-multiple: true
      - name: Write the krew manifest, the SBOM and the checksums
        run: |
          rustup toolchain install stable --profile minimal --no-self-update
          krew/package --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          krew/describe
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: target/krew/*
          if-no-files-found: error

  image:
    if: github.ref_type == 'tag'
    needs: [ci, describe]
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: release
          path: target/krew
      - name: Build and push the image
        id: push
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          # An image's name must be in lower case.
          name=ghcr.io/${GITHUB_REPOSITORY,,}
          krew/image --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" localhost/kubectl-drift target/krew/*_linux_*.tar.gz
          # actions/attest reads only docker's credentials, and podman reads them too.
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          podman manifest push --all --digestfile target/digest localhost/kubectl-drift "docker://$name:$GITHUB_REF_NAME"
          echo "name=$name" >>"$GITHUB_OUTPUT"
          echo "digest=$(cat target/digest)" >>"$GITHUB_OUTPUT"
      - name: Attest how the image was built
        uses: actions/attest@v4
        with:
          subject-name: ${{ steps.push.outputs.name }}
          subject-digest: ${{ steps.push.outputs.digest }}
          push-to-registry: true
          create-storage-record: false
      - name: Attest the image's SBOM
        uses: actions/attest@v4
        with:
          subject-name: ${{ steps.push.outputs.name }}
          subject-digest: ${{ steps.push.outputs.digest }}
          sbom-path: target/krew/kubectl-drift_${{ github.ref_name }}.cdx.json
          push-to-registry: true
          create-storage-record: false

  publish:
    if: github.ref_type == 'tag'
    needs: [ci, describe, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
      attestations: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: release
          path: release
      - name: Attest how the files were built
        uses: actions/attest@v4
        with:
          subject-path: release/*
      - name: Attest the archives' SBOM
        uses: actions/attest@v4
        with:
          subject-path: release/*.tar.gz
          sbom-path: release/kubectl-drift_${{ github.ref_name }}.cdx.json
      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes release/*

  index:
    needs: publish
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: release
          path: target/krew
      - name: Put the manifest into the owner's krew index
        env:
          GH_TOKEN: ${{ secrets.KREW_INDEX_TOKEN }}
        run: |
          gh auth setup-git
          krew/publish "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY_OWNER/krew-index"
