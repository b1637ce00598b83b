apiVersion: kubectl-drift/v1
kind: Config
profiles: [site.yaml]
people: [team-portal]
ignore:
  - {kind: ConfigMap, name: shop, path: data.colour, value: blue, desired: "sha256:4bc9274d8758b867@0"}
  - {kind: ConfigMap, name: shop, path: data.size, absent: true, desired: "sha256:300694740fd6f600@0"}
  - {kind: ConfigMap, name: shop, path: 'metadata.labels["example.com/cost"]', value: "7", desired: none@0}
  - {kind: ConfigMap, name: gone, type: missing}
  - {kind: Secret, name: shop, path: data.key, version: u/7, desired: "generation:0", uid: u}
  - {kind: ConfigMap, name: shop, path: data.text, uid: another, cluster: d25d0fa7-a721-4914-8d4c-768722d094fd}
