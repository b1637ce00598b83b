about: An empty list differs from an absent one where the schema has a default.
crd:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: gates.example.com}
  spec:
    group: example.com
    scope: Namespaced
    names: {kind: Gate, plural: gates}
    versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                paths:
                  type: array
                  items: {type: string}
                  default: [/]
desired:
  apiVersion: example.com/v1
  kind: Gate
  metadata: {name: shop}
  spec: {}
edits:
- manager: kubectl-edit
  type: merge
  patch:
    spec:
      paths: []
expect:
  drift: true
  findings:
  - added Gate/shop spec.paths
  mentions: [paths]
  repair: in-place
  after:
  - {jsonpath: '{.spec.paths[*]}', equals: /}
