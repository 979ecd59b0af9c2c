name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

env:
  CARGO_INCREMENTAL: 0
  # The oldest Rust that Cargo.toml allows.
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  checks:
    name: Every check, on Debian
    runs-on: ubuntu-24.04
    container: rust:1.95.0-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: rustup component add clippy rustfmt
      # The checkout belongs to the runner's user, and the container runs as root.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: screenshots
          path: target/screenshots
          if-no-files-found: ignore

  tests:
    name: Tests, on ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install ${{ env.RUSTUP_TOOLCHAIN }} --profile minimal --component clippy --no-self-update
      - run: cargo clippy --locked --workspace --all-targets -- -D warnings
      - run: cargo test --locked --no-fail-fast

  advisories:
    name: Security advisories
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: EmbarkStudios/cargo-deny-action@v2
        with:
          command: check advisories
          rust-version: ${{ env.RUSTUP_TOOLCHAIN }}
