# Fails a pull request whose image has an error on the fleet that main's has not, and shows it in code scanning.
# The repository holds symcheck's wheel in tools/, the nodes in nodes.csv, and main's report in baseline.json:
#   symcheck scan app.tar --target nodes.csv --format json -o baseline.json
name: image
on: pull_request
permissions:
  contents: read
  security-events: write
jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: ~/.cache/symcheck/layers
          key: symcheck-${{ hashFiles('Dockerfile', 'requirements.txt') }}
          restore-keys: symcheck-
      - run: pipx install tools/symcheck-*manylinux*.whl
      - run: docker build -t app . && docker save app -o app.tar
      - run: symcheck scan app.tar --target nodes.csv --baseline baseline.json --format sarif --alerts-only -o symcheck.sarif
        env:
          SYMCHECK_CACHE_GB: 8
      - uses: github/codeql-action/upload-sarif@v3
        if: ${{ !cancelled() }}
        with:
          sarif_file: symcheck.sarif
