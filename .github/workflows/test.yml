name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    name: ${{ matrix.adapter }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-latest, backend: metal, adapter: Metal, compiler: apple }
          - { os: windows-latest, backend: dx12, adapter: WARP, compiler: dxc }
          - { os: ubuntu-latest, backend: vulkan, adapter: lavapipe, compiler: clang }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    env:
      WGPU_BACKEND: ${{ matrix.backend }}
    steps:
      - uses: actions/checkout@v4
      - name: Install DXC
        if: matrix.compiler == 'dxc'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          cd "$RUNNER_TEMP"
          # WARP 1.0.17 and later refuse what DXC 1.8.2505.1 writes (wgpu#9554).
          gh release download v1.9.2602 --repo microsoft/DirectXShaderCompiler --pattern dxc_2026_02_20.zip
          7z x dxc_2026_02_20.zip -odxc
          cygpath --windows --absolute dxc/bin/x64 >>"$GITHUB_PATH"
          # By its whole path, or wgpu might load another DXC, or fall back to FXC, which takes minutes over one box kernel.
          echo "WGPU_DX12_COMPILER=$(cygpath --windows --absolute dxc/bin/x64/dxcompiler.dll)" >>"$GITHUB_ENV"
      - run: scripts/shaders ${{ matrix.compiler }}
      - run: scripts/test
        if: ${{ !cancelled() }}

  stand-in:
    name: Metal stand-in
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: scripts/metal --test
      - run: scripts/metal --all-modes

  wgpu-30:
    name: wgpu 30
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install --yes mesa-vulkan-drivers libvulkan1
      - run: scripts/wgpu30

  oldest-rust:
    name: oldest supported Rust
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - name: Build the library with the rust-version of Cargo.toml
        run: |
          version=$(cargo metadata --no-deps --format-version 1 |
            jq --exit-status --raw-output '.packages[] | select(.name == "stridewise") | .rust_version')
          rustup toolchain install "$version" --profile minimal --no-self-update
          cargo "+$version" build --locked --all-features --lib

  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: scripts/lint
