apiVersion: kubectl-drift/v1
kind: Config
profiles: [site-profile.yaml]   # relative to this file
people: [team-portal]
excludeNamespaces: [sandbox-*]
failOn: major
ignore:
  - {path: 'metadata.labels["example.com/*"]', reason: set by finance}
  - {kind: Deployment, name: shop, path: spec.replicas, value: 9, reason: scaled up for the sale, until: 2099-01-31}
