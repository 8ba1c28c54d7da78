# Builds and tests every wheel. A tag that starts with "v" also publishes them, through PyPI's trusted publishing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - if: runner.os == 'macOS'
        run: brew install gcc@14
      - if: runner.os == 'Windows'
        id: msys2
        uses: msys2/setup-msys2@v2
        with:
          msystem: UCRT64
          install: mingw-w64-ucrt-x86_64-gcc
      - if: runner.os == 'Windows'
        shell: pwsh
        run: Add-Content $env:GITHUB_PATH "${{ steps.msys2.outputs.msys2-location }}\ucrt64\bin"
      - run: pipx run "cibuildwheel==4.4.*"
      - uses: actions/upload-artifact@v4
        with:
          name: core-${{ matrix.os }}
          path: wheelhouse/*.whl

  plugin:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm]
    needs: wheels
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: core-${{ matrix.os }}
          path: core-wheels
      - run: pipx run "cibuildwheel==4.4.*" plugins/cuda
      - uses: actions/upload-artifact@v4
        with:
          name: plugin-${{ matrix.os }}
          path: wheelhouse/*.whl

  sources:
    strategy:
      matrix:
        include:
          - { package: core, folder: . }
          - { package: plugin, folder: plugins/cuda }
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: pipx run build --sdist --outdir dist ${{ matrix.folder }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.package }}-source
          path: dist/*.tar.gz

  # PyPI lets one repository, workflow and environment be the pending publisher of only one new project.
  # So register fastresample with the environment "pypi", and fastresample-cuda with "pypi-cuda".
  publish:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [wheels, plugin, sources]
    strategy:
      fail-fast: false
      matrix:
        include:
          - { package: core, environment: pypi }
          - { package: plugin, environment: pypi-cuda }
    runs-on: ubuntu-24.04
    environment: ${{ matrix.environment }}
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: ${{ matrix.package }}-*
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
