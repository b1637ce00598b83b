name: Preview
on:
  pull_request:
    paths: [resources/**]
permissions:
  contents: read
  pull-requests: write
jobs:
  preview:
    # Not for forks: the runner can read the cluster's Secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    # A runner that reaches the cluster, with kubectl, kubectl-drift, a kubeconfig, gh, and docker or podman.
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v7
      - name: Preview
        # Only an error fails the job. The comment tells of changes, and of a preview that is incomplete.
        run: kubectl drift preview -f resources --yes -o markdown >preview.md || [ $? -ne 2 ]
      - name: Comment
        run: gh pr comment "$NUMBER" --body-file preview.md --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
