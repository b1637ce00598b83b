# The operator is rolling the new memory out, one StatefulSet at a time.
apiVersion: example.com/v1
kind: Site
metadata:
  name: shop
  namespace: web
  uid: shop
  generation: 2
  managedFields:
  - {manager: kubectl-client-side-apply, operation: Update, time: '2026-03-02T10:00:00Z', fieldsV1: {'f:spec': {}}}
spec: {resources: {limits: {memory: 4Gi}}}
status: {phase: Upgrading}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shop-0
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T10:00:05Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop-0}}
  template:
    metadata: {labels: {app: shop-0}}
    spec: {containers: [{name: main, image: 'registry.example/shop:1.0.0', resources: {limits: {memory: 4Gi}}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shop-1
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T09:00:00Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop-1}}
  template:
    metadata: {labels: {app: shop-1}}
    spec: {containers: [{name: main, image: 'registry.example/shop:1.0.0', resources: {limits: {memory: 2Gi}}}]}
