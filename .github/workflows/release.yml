# A tag such as v0.1.0 builds an archive for each platform, tries it, and drafts a release of them all.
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
  archive:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest image sets the oldest glibc that the binary runs on.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      RUSTUP_TOOLCHAIN: "1.95"
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      # The templates are compiled in, and must have the same bytes everywhere.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: scripts/release-archive "$TARGET"
      - name: Check that the tag is the binary's version
        if: github.ref_type == 'tag'
        run: test -f "target/dist/plumb-${GITHUB_REF_NAME#v}-$TARGET.tar.gz"
      - name: Deploy from the archive, outside the checkout
        env:
          PULUMI_CONFIG_PASSPHRASE: trial
        run: |
          trial=$(mktemp -d)
          tar -C "$trial" --strip-components 1 -xzf target/dist/*.tar.gz
          cd "$trial"
          ./plumb new yaml --dir hello
          ./plumb -C hello up --yes
          ./plumb -C hello preview --expect-no-changes
          ./plumb -C hello destroy --yes
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
