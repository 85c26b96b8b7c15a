# Would the manifests in k8s/ harm a workload if they were applied now, and what they drop deleted?
# Needs the variable SCHEDRIFT_REPOSITORY and the secret KUBECONFIG_READ_ONLY; see docs/ci.md.
name: Scheduling gate
on:
  pull_request:
    paths: ["k8s/**"]
permissions:
  contents: read
  # To upload the findings. A private repository needs `actions: read` for that too.
  security-events: write
  actions: read
defaults:
  run:
    shell: bash
jobs:
  judge:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: previous
      - run: cargo install --locked --git "$REPOSITORY" --tag v0.1.0
        env:
          REPOSITORY: ${{ vars.SCHEDRIFT_REPOSITORY }}
      - name: Audit
        run: |
          printenv CREDENTIALS > "$KUBECONFIG"
          schedrift audit --change k8s --previous previous/k8s --report sarif=schedrift.sarif
        env:
          CREDENTIALS: ${{ secrets.KUBECONFIG_READ_ONLY }}
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('schedrift.sarif') != '' }}
        with:
          sarif_file: schedrift.sarif
