name: Wheels

# The builds and their tests are set in pyproject.toml, under tool.cibuildwheel.
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
  pull_request:
    paths: [pyproject.toml, setup.py, .ci/check_installed.py, .github/workflows/wheels.yml]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, arch: x86_64 }
          - { os: ubuntu-24.04-arm, arch: aarch64 }
          - { os: macos-15-intel, arch: x86_64 }
          - { os: macos-latest, arch: arm64 }
          - { os: windows-latest, arch: AMD64 }
          - { os: windows-11-arm, arch: ARM64 }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: pypa/cibuildwheel@v4.4.0
        env:
          CIBW_ARCHS: ${{ matrix.arch }}
      - uses: actions/upload-artifact@v6
        with:
          name: dist-${{ matrix.os }}-${{ matrix.arch }}
          path: wheelhouse/*.whl
          if-no-files-found: error

  armv7:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: pypa/cibuildwheel@v4.4.0
        env:
          CIBW_ARCHS: armv7l
      - name: Test on Debian's NumPy, as Raspberry Pi OS has it
        run: |
          docker run --rm --platform linux/arm/v7 -v "$PWD:/otd:ro" debian:12 sh -ec '
            apt-get update -qq
            apt-get install -qqy --no-install-recommends python3-numpy python3-venv
            python3 -m venv --system-site-packages /venv
            /venv/bin/pip install /otd/wheelhouse/*.whl
            /venv/bin/python /otd/.ci/check_installed.py'
      - uses: actions/upload-artifact@v6
        with:
          name: dist-armv7l
          path: wheelhouse/*.whl
          if-no-files-found: error

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - run: pipx run build --sdist
      - name: The tag names the version
        if: github.ref_type == 'tag'
        run: test -f "dist/otd-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v6
        with:
          name: dist-sdist
          path: dist/*.tar.gz
          if-no-files-found: error

  # Needs this workflow and its environment to be registered on PyPI as a trusted publisher.
  # It waits for the armv7 wheel, but goes ahead without it if that job fails.
  publish:
    needs: [wheels, armv7, sdist]
    if: >-
      !cancelled() && github.event_name == 'push' && github.ref_type == 'tag'
      && needs.wheels.result == 'success' && needs.sdist.result == 'success'
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          pattern: dist-*
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
