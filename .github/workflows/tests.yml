# The tests on real machines of every system that Gradwire supports.
name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    name: ${{ matrix.system }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, macos-15]
        python: ["3.11", "3.14"]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Install Qt's system libraries and a virtual screen
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          python -c 'import runpy
          qt = runpy.run_path("app/qt_libraries.py")
          print(*(debian for debian, _ in (qt["ALWAYS"] | qt["X11"] | qt["FONT"]).values()))' |
            xargs sudo apt-get install --yes --no-install-recommends xvfb xauth xdotool
      - name: Install Gradwire
        id: install
        run: python run.py test --version
      - name: Check every kernel
        run: python run.py doctor
      - name: Default tests
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: python run.py test
      - name: Slow tests
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: python run.py test -m slow
      - name: Style, types and imports
        if: ${{ !cancelled() && matrix.system == 'ubuntu-24.04' && matrix.python == '3.11' }}
        run: bash .ci/lint
