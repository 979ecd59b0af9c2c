# A tag such as v0.2.0 becomes a draft release, with an archive, a wheel and a VS Code extension for each platform.
name: Release

on:
  push:
    tags: ['v[0-9]*']

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  version:
    name: The tag is the version of the crates and the extension
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: |
          grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          test "v$(jq --raw-output .version editors/vscode/package.json)" = "$GITHUB_REF_NAME"

  checks:
    needs: version
    uses: ./.github/workflows/ci.yml

  packages:
    name: Packages, on ${{ matrix.os }}
    needs: version
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: rustup toolchain install ${{ env.RUSTUP_TOOLCHAIN }} --profile minimal --no-self-update
      - run: cargo xtask dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.os }}
          path: target/dist/gcnls-*
          if-no-files-found: error
      - uses: actions/upload-artifact@v4
        if: matrix.os == 'ubuntu-24.04'
        with:
          name: dist-universal
          path: target/dist/universal/*
          if-no-files-found: error

  wheels:
    name: The wheel, on ${{ matrix.os }}
    needs: version
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: '3.13'
      - run: rustup toolchain install ${{ env.RUSTUP_TOOLCHAIN }} --profile minimal --no-self-update
      - run: cargo xtask wheel-notices
      - uses: PyO3/maturin-action@v1
        with:
          # A container cannot use the build scripts that the last step has compiled for its host.
          args: --release --out dist --target-dir target/wheel
          manylinux: 2_28
          rust-toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
      - run: |
          python -m pip install --no-index dist/*.whl
          gcnls build examples/vector_add.s
          python -c 'import gcnls, pathlib; gcnls.assemble(pathlib.Path("examples/vector_add.s"))'
      - uses: actions/upload-artifact@v4
        with:
          name: dist-wheel-${{ matrix.os }}
          path: dist/*.whl
          if-no-files-found: error

  draft:
    name: Draft the release
    needs: [checks, packages, wheels]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: dist-*
          merge-multiple: true
      - run: |
          sha256sum gcnls-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes gcnls-* SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
