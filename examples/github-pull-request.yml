# Would this pull request harm a workload if it were merged now?
# Put in the repository that you install schedrift from, and set the secret KUBECONFIG_READ_ONLY; see docs/ci.md.
name: Scheduling gate
# There is no `paths:` filter, since a required check that is skipped stays Pending for ever.
on:
  pull_request:
  merge_group:
permissions:
  contents: read
  pull-requests: write
jobs:
  judge:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          # The merge base has to be there.
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/schedrift@v0.1.0
        with:
          kubeconfig: ${{ secrets.KUBECONFIG_READ_ONLY }}
