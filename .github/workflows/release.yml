# A tag such as v1.2.3 builds, tries and publishes every package. docs/install.md lists what that needs.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    uses: ./.github/workflows/test.yml

  package:
    strategy:
      matrix:
        # The Linux programs are static, so the runner's version does not limit where they run.
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      TARGET: ${{ matrix.target }}
      CC_x86_64_unknown_linux_musl: musl-gcc
      CC_aarch64_unknown_linux_musl: musl-gcc
      # Without this, the program needs Visual C++'s runtime to be installed.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pip install wheel==0.48.0
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET" && rustup default 1.95
      - run: cargo build --release --locked --target "$TARGET" --package presence --package presence-relay
      - name: Check that the tag is the version
        run: test "$("target/$TARGET/release/presence" --version)" = "presence ${GITHUB_REF_NAME#v}"
      - run: ops/package "target/$TARGET/release" dist "$TARGET"
      - run: ops/try-packages dist
      - name: Try the .deb
        if: runner.os == 'Linux'
        run: sudo apt-get install --yes ./dist/*.deb && ops/try-installed /usr/bin/presence
      - name: Keep one copy of the files that are the same on every system
        if: matrix.target != 'x86_64-unknown-linux-musl'
        run: rm dist/*.vsix "dist/git-presence-${GITHUB_REF_NAME#v}.tgz"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  # Each place has a job of its own, so that one that failed can be run again alone.
  github:
    needs: [test, package]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum -- *presence* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*presence* SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}

  npm:
    needs: github
    runs-on: ubuntu-latest
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          registry-url: https://registry.npmjs.org
      - name: Publish the programs, and then the package that depends on them
        run: |
          version=${GITHUB_REF_NAME#v}
          for file in ./git-presence-*-"$version".tgz "./git-presence-$version.tgz"; do
            name=$(tar -xzOf "$file" package/package.json | jq -r .name)
            npm view "$name@$version" version >/dev/null 2>&1 || npm publish --access public "$file"
          done
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}

  pypi:
    needs: github
    runs-on: ubuntu-latest
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: mkdir dist && mv ./*.whl dist
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          skip-existing: true

  homebrew:
    needs: github
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          repository: ${{ github.repository_owner }}/homebrew-tap
          token: ${{ secrets.HOMEBREW_TAP_TOKEN }}
          path: tap
      - run: gh release download "$GITHUB_REF_NAME" --pattern SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Push the formula
        run: |
          mkdir -p tap/Formula
          ops/packaging/formula "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "${GITHUB_REF_NAME#v}" >tap/Formula/git-presence.rb
          cd tap
          git add Formula
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit --message "git-presence ${GITHUB_REF_NAME#v}"
          git push

  image:
    needs: github
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          pattern: "*-linux-musl"
          merge-multiple: true
          path: dist
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Build and push the relay's image
        run: |
          mkdir -p programs/amd64 programs/arm64
          tar -xzf dist/*-x86_64-*.tar.gz -C programs/amd64 --strip-components 2 --wildcards '*/bin/presence-relay'
          tar -xzf dist/*-aarch64-*.tar.gz -C programs/arm64 --strip-components 2 --wildcards '*/bin/presence-relay'
          image=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/presence-relay
          docker buildx build --file ops/container/Containerfile --build-context programs=programs \
            --platform linux/amd64,linux/arm64 --tag "$image:${GITHUB_REF_NAME#v}" --tag "$image:latest" --push .
