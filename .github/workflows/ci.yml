name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
      # NVIDIA's compilers, LLVM's tools, PoCL, the linters and HIP's headers.
      - uses: actions/cache@v4
        with:
          path: |
            target/tools
            target/hip
          key: tools-${{ runner.arch }}-${{ hashFiles('tests/support/requirements/*', 'tests/support/src/conda.rs', 'tests/support/src/python.rs', 'tests/cargo/tools.rs', '.ci/run') }}
          restore-keys: tools-${{ runner.arch }}-
      - uses: actions/cache@v4
        with:
          path: ~/.cargo/registry
          key: crates-${{ hashFiles('Cargo.lock') }}
          restore-keys: crates-
      - run: .ci/run
      - run: .ci/run --full
        if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'

  # These build everything several times over, so they do not run for each change.
  builds:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        task: [test-install, test-builds, test-aarch64]
    env:
      RUSTUP_TOOLCHAIN: stable
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install stable --profile minimal --component clippy,rust-analyzer,rust-src
      - if: matrix.task == 'test-aarch64'
        run: |
          rustup target add aarch64-unknown-linux-gnu
          sudo apt-get update && sudo apt-get install --yes gcc-aarch64-linux-gnu
      - run: cargo xtask ${{ matrix.task }}
