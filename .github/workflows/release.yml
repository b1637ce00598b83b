name: Release

# Every push is tested, and built for every target. A tag is then published.
on: push

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Lint and test
        run: |
          sudo apt-get update
          sudo apt-get install -y valgrind podman busybox-static
          rustup toolchain install stable --profile default
          RUSTUP_TOOLCHAIN=stable .ci/run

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
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's version
        if: github.ref_type == 'tag'
        run: grep -q "^version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Install musl, with which the binary is static
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
      - name: Build
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET"
          RUSTUP_TOOLCHAIN=stable krew/package --target "$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/krew/*.tar.gz
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag' && startsWith(github.ref_name, 'v')
    needs: [test, archive]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: target/krew
          merge-multiple: true
      - name: Publish the archives and the krew manifest
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          krew/package --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes target/krew/*
      - name: Put the manifest into the owner's krew index
        env:
          GH_TOKEN: ${{ secrets.KREW_INDEX_TOKEN }}
        run: |
          gh auth setup-git
          krew/publish "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY_OWNER/krew-index"
