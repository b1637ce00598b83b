apiVersion: kubectl-drift/v1
kind: Snapshot
time: "2026-12-26T09:35:32Z"
items:
- apiVersion: example.com/v1
  kind: Queue
  metadata:
    name: orders
    namespace: shop
    uid: q1
  spec:
    banner: "*** welcome ***"
    password: "***"
- apiVersion: v1
  data:
    tls.key: "***"
  kind: Secret
  metadata:
    name: orders
    namespace: shop
    ownerReferences:
    - apiVersion: example.com/v1
      controller: true
      kind: Queue
      name: orders
      uid: q1
    uid: s1
withheld:
- object:
    namespace: shop
    kind: Queue
    apiVersion: example.com/v1
    name: orders
  paths:
  - spec.password
- object:
    namespace: shop
    kind: Secret
    apiVersion: v1
    name: orders
  paths:
  - data["tls.key"]
kinds:
- apiVersion: v1
  kind: Secret
  plural: secrets
  namespaced: true
- apiVersion: example.com/v1
  kind: Queue
  plural: queues
  namespaced: true
