name: Drift
on:
  schedule: [{cron: "17 6 * * *"}]
permissions:
  contents: read
jobs:
  drift:
    # A runner that reaches the clusters, with kubectl, kubectl-drift and a kubeconfig.
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - run: ./check-contexts.sh --profile profiles/
      - uses: actions/upload-artifact@v4
        if: always()
        with: {name: drift-reports, path: reports/}
