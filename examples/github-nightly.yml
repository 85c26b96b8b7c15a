# Every night: has the cluster drifted from the baseline that this repository holds?
# Needs the variable SCHEDRIFT_REPOSITORY and the secret KUBECONFIG_READ_ONLY; see docs/ci.md.
name: Scheduling drift
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash
jobs:
  audit:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked --git "$REPOSITORY" --tag v0.1.0
        env:
          REPOSITORY: ${{ vars.SCHEDRIFT_REPOSITORY }}
      - name: Audit
        run: |
          printenv CREDENTIALS > "$KUBECONFIG"
          code=0
          schedrift audit --baseline baseline.yaml \
            --report markdown=summary.md --report html=report.html || code=$?
          [ "$code" = 2 ] || cat summary.md >> "$GITHUB_STEP_SUMMARY"
          exit "$code"
        env:
          CREDENTIALS: ${{ secrets.KUBECONFIG_READ_ONLY }}
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: scheduling-report
          path: report.html
