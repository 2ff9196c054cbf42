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
          - { os: macos-latest, backend: metal, adapter: Metal }
          - { os: windows-latest, backend: dx12, adapter: WARP }
          - { os: ubuntu-latest, backend: vulkan, adapter: lavapipe }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    env:
      WGPU_BACKEND: ${{ matrix.backend }}
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test

  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: scripts/lint
