name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2025, macos-15]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with: { python-version-file: .python-version }
      - run: python packaging/bootstrap.py test

  linux:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with: { python-version-file: .python-version }
      - run: python packaging/build.py linux
      - run: sudo apt-get update && sudo apt-get install -y xvfb ./dist/*.deb
      - run: xvfb-run python packaging/smoke.py /usr/bin/rocdesk
      - uses: actions/upload-artifact@v7
        with: { name: linux, path: dist }

  windows:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with: { python-version-file: .python-version }
      - uses: mamba-org/setup-micromamba@v3
      - name: Install the signing service's client
        if: vars.WINDOWS_SIGN_SETUP != ''
        run: bash -e -o pipefail -c "$WINDOWS_SIGN_SETUP"
        env:
          WINDOWS_SIGN_SETUP: ${{ vars.WINDOWS_SIGN_SETUP }}
      - run: python packaging/build.py windows
        env:
          WINDOWS_SIGN_COMMAND: ${{ vars.WINDOWS_SIGN_COMMAND }}
          WINDOWS_SIGN_CREDENTIAL: ${{ secrets.WINDOWS_SIGN_CREDENTIAL }}
      - uses: actions/upload-artifact@v7
        with: { name: windows, path: dist }

  windows-smoke:
    needs: windows
    runs-on: windows-2025
    defaults:
      run:
        shell: pwsh
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with: { python-version-file: .python-version }
      - uses: actions/download-artifact@v8
        with: { name: windows, path: dist }
      - run: Start-Process (Get-Item dist\*-setup.exe).FullName /S -Wait
      - run: python packaging/smoke.py "$env:LOCALAPPDATA\Programs\ROCDesk\bin\rocdesk.exe"
      - run: |
          Start-Process "$env:LOCALAPPDATA\Programs\ROCDesk\Uninstall ROCDesk.exe" /S -Wait
          if (Test-Path "$env:LOCALAPPDATA\Programs\ROCDesk\ROCDesk.exe") { exit 1 }

  macos:
    runs-on: macos-15
    env:
      MACOS_IDENTITY: ${{ secrets.MACOS_IDENTITY }}
      APPLE_ID: ${{ secrets.APPLE_ID }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with: { python-version-file: .python-version }
      - if: env.MACOS_IDENTITY != ''
        uses: apple-actions/import-codesign-certs@v7
        with:
          p12-file-base64: ${{ secrets.MACOS_CERTIFICATE }}
          p12-password: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
      - run: python packaging/build.py macos
      - if: env.MACOS_IDENTITY != '' && env.APPLE_ID != ''
        run: |
          xcrun notarytool submit dist/*.dmg --apple-id "$APPLE_ID" --password "$PASSWORD" --team-id "$TEAM" --wait
          xcrun stapler staple dist/*.dmg
        env:
          PASSWORD: ${{ secrets.APPLE_PASSWORD }}
          TEAM: ${{ secrets.APPLE_TEAM }}
      - run: |
          hdiutil attach dist/*.dmg -mountpoint "$RUNNER_TEMP/image"
          python packaging/smoke.py "$RUNNER_TEMP/image/ROCDesk.app/Contents/MacOS/ROCDesk"
      - uses: actions/upload-artifact@v7
        with: { name: macos, path: dist }

  draft-release:
    if: github.ref_type == 'tag'
    needs: [tests, linux, windows-smoke, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with: { path: dist, merge-multiple: true }
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
