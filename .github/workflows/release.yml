# A tag such as v1.2.3 makes a draft release, with an archive for each platform and the .deb files.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  package:
    strategy:
      matrix:
        # The oldest Ubuntu on offer, since the binaries need the C library that they were built with.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --release --locked --package presence --package presence-relay
      - name: Check that the tag is the version
        run: test "$(target/release/presence --version)" = "presence ${GITHUB_REF_NAME#v}"
      - run: ops/package target/release dist
      - name: Run the main job from the archive
        run: |
          mkdir unpacked
          tar -xzf dist/*.tar.gz -C unpacked --strip-components 1
          ops/try-installed unpacked/bin/presence
      - name: Run the main job from the .deb
        if: runner.os == 'Linux'
        run: sudo apt-get install --yes ./dist/*.deb && ops/try-installed /usr/bin/presence
      - name: Keep one copy of the extension, which is the same on every system
        if: matrix.os != 'ubuntu-22.04'
        run: rm -f dist/*.vsix
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist

  release:
    needs: [test, package]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum presence* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes presence* SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
