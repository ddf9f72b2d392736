# This workflow passes actionlint, but has not been run yet.
name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      PIP_CONSTRAINT: ${{ github.workspace }}/packaging/constraints.txt
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'Linux' && matrix.python == '3.11'
        run: python packaging/bootstrap.py check
      - run: python packaging/bootstrap.py test -m "not toolchain and not install"
