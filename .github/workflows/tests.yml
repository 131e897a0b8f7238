name: Tests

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
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
        python: ["3.10", "3.15"]
        include:
          - { os: ubuntu-latest, python: "3.15", extras: "test,training" }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install -e ".[${{ matrix.extras || 'test' }}]"
      - run: python -m pytest -n auto

  checks:
    strategy:
      fail-fast: false
      matrix:
        script:
          - check-style
          - check-c
          - check-c --threads
          - check-library
          - check-packages
          - check-pythons
          - check-cross
          - check-emulated
          - check-sme
          - check-wine
          - check-workflows
          - fuzz-model
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    steps:
      - name: Install what the checkout and the scripts begin with
        run: |
          apt-get update -qq
          apt-get install -qqy --no-install-recommends ca-certificates git python3-dev python3-venv
          git config --system safe.directory '*'
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: bash .ci/${{ matrix.script }}
