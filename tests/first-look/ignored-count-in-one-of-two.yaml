# Leaders and followers run one program, and only the leaders were scaled.
apiVersion: example.com/v1
kind: Site
metadata:
  name: shop
  namespace: web
  uid: shop
  generation: 2
  managedFields:
  - {manager: kubectl-client-side-apply, operation: Update, time: '2026-03-02T10:00:00Z', fieldsV1: {'f:spec': {}}}
spec: {clusterSize: 4}
status: {phase: Running}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shop-leader
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T10:00:05Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec:
  replicas: 4
  selector: {matchLabels: {app: shop-leader}}
  template:
    metadata: {labels: {app: shop-leader}}
    spec: {containers: [{name: main, image: 'registry.example/shop:1.0.0'}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shop-follower
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T09:00:00Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec:
  replicas: 3
  selector: {matchLabels: {app: shop-follower}}
  template:
    metadata: {labels: {app: shop-follower}}
    spec: {containers: [{name: main, image: 'registry.example/shop:1.0.0'}]}
