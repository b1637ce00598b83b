# The ConfigMap that the pods mount is gone.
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
  template:
    metadata: {labels: {app: shop}}
    spec:
      containers:
      - {name: main, image: 'registry.example/shop:1.0.0', volumeMounts: [{name: config, mountPath: /etc/shop}]}
      volumes: [{name: config, configMap: {name: shop-config}}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-scripts
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T09:00:00Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:data': {}}
data: {start: run}
