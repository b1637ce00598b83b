# The operator makes its own pods, and one of them lacks a new variable.
apiVersion: example.com/v1
kind: Site
metadata:
  name: shop
  namespace: web
  uid: shop
  generation: 2
  managedFields:
  - {manager: kubectl-client-side-apply, operation: Update, time: '2026-03-02T10:00:00Z', fieldsV1: {'f:spec': {}}}
spec: {env: [{name: MODE, value: fast}]}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: shop-0
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T10:00:05Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec: {containers: [{name: main, image: 'registry.example/shop:1.0.0', env: [{name: MODE, value: fast}]}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: shop-1
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T09:00:00Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec: {containers: [{name: main, image: 'registry.example/shop:1.0.0'}]}
