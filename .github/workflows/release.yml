name: release

on:
  push:
    tags: ["v*"]

jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults: { run: { shell: bash } }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: { go-version-file: go.mod }
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - run: go run ./cmd/sqlward demo
      - run: VERSION="$GITHUB_REF_NAME" make dist
      - uses: actions/upload-artifact@v4
        with: { name: "${{ matrix.os }}", path: dist }

  draft:
    needs: build
    runs-on: ubuntu-latest
    permissions: { contents: write }
    steps:
      - uses: actions/download-artifact@v5
        with: { path: dist, merge-multiple: true }
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md."
        env: { GH_TOKEN: "${{ github.token }}" }
