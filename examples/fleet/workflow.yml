# Fails a pull request whose image has an error on the fleet that main's has not, and shows why in the job's summary.
# The repository holds symcheck's wheel in tools/, the nodes in nodes.csv, and main's report in baseline.json:
#   symcheck scan app.tar --target nodes.csv --format json -o baseline.json
name: image
on: pull_request
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: pipx install tools/symcheck-*manylinux*.whl
      - run: docker build -t app . && docker save app -o app.tar
      - run: >
          symcheck scan app.tar --target nodes.csv --baseline baseline.json --fail-on toolkit-incomplete
          --format markdown -o "$GITHUB_STEP_SUMMARY"
