about: A custom kind keeps its replicas in a field of its own choosing.
crd:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: pools.example.com}
  spec:
    group: example.com
    scope: Namespaced
    names: {kind: Pool, plural: pools}
    versions:
    - name: v1
      served: true
      storage: true
      subresources:
        scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer}
desired:
  apiVersion: example.com/v1
  kind: Pool
  metadata: {name: shop}
  spec: {size: 1}
edits:
- manager: kube-controller-manager
  type: merge
  patch:
    spec: {replicas: 4}
  subresource: scale
expect:
  drift: false
  findings: []
  mentions: []
  repair: none
  after:
  - {jsonpath: '{.spec.size}', equals: '4'}
