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
      - uses: actions/checkout@v7
      - run: kubectl drift show -A --all-contexts --config drift.yaml -o markdown >>"$GITHUB_STEP_SUMMARY"
