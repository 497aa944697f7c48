name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: Tests and lint on ${{ matrix.cluster }} ${{ matrix.version }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - {cluster: OpenSearch, version: 2.19.1}
          - {cluster: OpenSearch, version: 3.5.0}
          - {cluster: Elasticsearch, version: 8} # docker-compose.yml pins the release
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the upgrade test builds the released commit
      - uses: actions/setup-go@v6
        with:
          go-version: 1.27.x
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 25
      - uses: stCarolas/setup-maven@v5
        with:
          maven-version: 3.10.3
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Choose the OpenSearch that the tests start
        if: matrix.cluster == 'OpenSearch'
        run: echo TIDEMARK_TEST_OPENSEARCH_VERSION=${{ matrix.version }} >>"$GITHUB_ENV"
      - name: Start Elasticsearch 8
        if: matrix.cluster == 'Elasticsearch'
        run: |
          docker compose up --wait elasticsearch
          echo TIDEMARK_TEST_ELASTICSEARCH=http://127.0.0.1:9200 >>"$GITHUB_ENV"
      - run: .ci/run
      - if: failure() && matrix.cluster == 'Elasticsearch'
        run: docker compose logs --tail 200

  image:
    name: The image becomes ready
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - run: docker compose up --build --wait
      - if: failure()
        run: docker compose logs --tail 200

  release:
    name: The archives build, and Windows compiles
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: 1.27.x
          check-latest: true
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          args: release --snapshot --clean
      - run: GOOS=windows go build -o /dev/null .

  govulncheck:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: 1.27.x
          check-latest: true
      - run: go run golang.org/x/vuln/cmd/govulncheck@latest ./...
