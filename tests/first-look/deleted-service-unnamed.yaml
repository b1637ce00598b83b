# A Service is gone that nothing refers to, so it is missed.
apiVersion: example.com/v1
kind: Site
metadata:
  name: shop
  namespace: web
  uid: shop
  generation: 1
  managedFields:
  - {manager: kubectl-client-side-apply, operation: Update, time: '2026-03-02T09:00:00Z', fieldsV1: {'f:spec': {}}}
spec: {image: 'registry.example/shop:1.0.0'}
status: {phase: Running}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T09:00:00Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop}}
  template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: main, image: 'registry.example/shop:1.0.0'}]}}
---
apiVersion: v1
kind: Service
metadata:
  name: shop-admin
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T09:00:00Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec: {selector: {app: shop}, ports: [{port: 80}]}
