apiVersion: kubectl-drift/v1
kind: Profile
name: accepted
for: {group: example.com, kind: Site}
ignore:
  - kind: Deployment
    name: shop
    path: spec.replicas
    reason: scaled up by hand for the sale
    until: 2099-01-31
