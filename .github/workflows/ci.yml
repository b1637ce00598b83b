name: CI

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

# A new push to a pull request ends the run for the one before it.
concurrency:
  group: ci-${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: stable

jobs:
  linux:
    name: Lints and all tests
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install the tools
        run: |
          sudo apt-get update
          sudo apt-get install -y shellcheck valgrind jq time podman busybox-static
          rustup toolchain install stable --profile default --no-self-update
      - name: Install micromamba, for cargo-deny and the control plane
        uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - uses: Swatinem/rust-cache@v2
        with:
          save-if: ${{ github.ref == 'refs/heads/main' }}
      - run: .ci/run

  offline:
    name: Tests that need no server
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal --no-self-update
      - uses: Swatinem/rust-cache@v2
        with:
          save-if: ${{ github.ref == 'refs/heads/main' }}
      - run: cargo test --locked --no-fail-fast --lib --test offline

  oldest-rust:
    name: The oldest supported Rust
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Install the Rust version that Cargo.toml names
        id: rust
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --no-self-update
          echo "version=$version" >>"$GITHUB_OUTPUT"
      - uses: Swatinem/rust-cache@v2
        with:
          save-if: ${{ github.ref == 'refs/heads/main' }}
        env:
          RUSTUP_TOOLCHAIN: ${{ steps.rust.outputs.version }}
      - run: cargo check --locked --workspace --all-targets
        env:
          RUSTUP_TOOLCHAIN: ${{ steps.rust.outputs.version }}

  advisories:
    name: Security advisories
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal --no-self-update
      - name: Install micromamba, for cargo-deny
        uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: .ci/deny advisories
