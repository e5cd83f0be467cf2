name: Check and bundle

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu # on Linux, PyPI's torch brings CUDA

jobs:
  facemark:
    name: ${{ matrix.task }} on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # A bundle runs on no older Linux than built it. Virtual macOS 26 gives Qt no OpenGL.
        os: [ubuntu-22.04, windows-2025, macos-15]
        task: [check, ship]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: packaging/constraints.txt
      - name: Install Mesa, as the runner has no OpenGL
        if: runner.os == 'Windows'
        uses: pyvista/setup-headless-display-action@v3
        with:
          pyvista: false

      - if: matrix.task == 'check'
        run: python packaging/check.py

      - if: matrix.task == 'ship'
        run: python packaging/bundle.py
      - name: Run the main job from the wheel, from git and from the bundle
        if: matrix.task == 'ship'
        run: |
          installs="-m tests.packaging.installs wheel git bundle"
          case $RUNNER_OS in
            Linux) xvfb-run -s "-screen 0 1600x900x24" .venv/bin/python $installs --offline ;;
            macOS) .venv/bin/python $installs ;;
            Windows) .venv/Scripts/python $installs ;;
          esac
      - if: matrix.task == 'ship'
        uses: actions/upload-artifact@v4
        with:
          name: facemark-${{ runner.os }}
          path: dist/facemark-*
          compression-level: 0
          if-no-files-found: error
