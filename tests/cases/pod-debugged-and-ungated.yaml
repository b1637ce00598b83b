about: A debug container can never be removed, and a scheduling gate is meant to be.
desired:
  apiVersion: v1
  kind: Pod
  metadata: {name: shop}
  spec:
    schedulingGates:
    - {name: example.com/quota}
    containers:
    - {name: app, image: 'example.com/shop:1'}
edits:
- manager: some-controller
  type: merge
  patch:
    spec: {schedulingGates: null}
- manager: kubectl-debug
  type: strategic
  patch:
    spec:
      ephemeralContainers:
      - {name: debugger, image: 'example.com/tools:1'}
  subresource: ephemeralcontainers
expect:
  drift: false
  findings: []
  mentions: []
  repair: none
  after:
  - {jsonpath: '{.spec.ephemeralContainers[*].name}', equals: debugger}
