# One of two Deployments is gone, and its Service is left.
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
  name: shop-web
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T09:00:00Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop-web}}
  template:
    metadata: {labels: {app: shop-web}}
    spec: {containers: [{name: main, image: 'registry.example/shop:1.0.0'}]}
---
apiVersion: v1
kind: Service
metadata:
  name: shop-web
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T09:00:00Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec: {selector: {app: shop-web}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata:
  name: shop-index
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T09:00:00Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec: {selector: {app: shop-index}, ports: [{port: 80}]}
