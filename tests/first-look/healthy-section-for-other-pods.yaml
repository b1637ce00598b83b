# The section describes pods that are started on demand. It shares one value with the gateway by chance.
apiVersion: example.com/v1
kind: Site
metadata:
  name: shop
  namespace: web
  uid: shop
  generation: 2
  managedFields:
  - {manager: kubectl-client-side-apply, operation: Update, time: '2026-03-02T10:00:00Z', fieldsV1: {'f:spec': {}}}
spec: {sessions: {nodeSelector: {pool: work}, resources: {limits: {cpu: '2', memory: 1Gi}}}}
status: {phase: Running}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-gateway
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T09:00:00Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop-gateway}}
  template:
    metadata: {labels: {app: shop-gateway}}
    spec:
      containers: [{name: main, image: 'registry.example/shop:1.0.0', resources: {limits: {cpu: 500m, memory: 1Gi}}}]
