# One of two pools has missed its new image.
apiVersion: example.com/v1
kind: Site
metadata:
  name: shop
  namespace: web
  uid: shop
  generation: 2
  managedFields:
  - {manager: kubectl-client-side-apply, operation: Update, time: '2026-03-02T10:00:00Z', fieldsV1: {'f:spec': {}}}
spec: {pools: [{name: hot, image: 'registry.example/shop:1.1.0'}, {name: cold, image: 'registry.example/shop:1.1.0'}]}
status: {phase: Running}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-hot
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T09:00:00Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop-hot}}
  template:
    metadata: {labels: {app: shop-hot}}
    spec: {containers: [{name: main, image: 'registry.example/shop:1.0.0'}]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-cold
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T10:00:05Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop-cold}}
  template:
    metadata: {labels: {app: shop-cold}}
    spec: {containers: [{name: main, image: 'registry.example/shop:1.1.0'}]}
