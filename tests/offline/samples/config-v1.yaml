apiVersion: kubectl-drift/v1
kind: Config
profiles: [site.yaml, infinispan-status]
people: [team-portal]
excludeNamespaces: [sandbox-*]
failOn: major
ignore:
  - {kind: [svc, ConfigMap], namespace: 'we*', name: 'sh*', path: 'metadata.labels["example.com/*"]', reason: by wildcard}
  - {kind: ConfigMap, namespace: web, name: shop, path: data.colour, value: blue, reason: by value, until: 2099-01-31}
  - {kind: ConfigMap, namespace: web, name: shop, path: data.size, absent: true, reason: by absence}
  - {kind: ConfigMap, name: shop, path: data.text, sha256: c100f95c1913f9c72fc1f4ef0847e1e723ffe0bde0b36e5f36c13f81fe8c26ed, reason: by hash}
  - {kind: Secret, namespace: web, name: shop, path: data.key, version: u/7, reason: by version}
  - {resource: Site/shop, type: missing, reason: by type}
