# A setting was changed, and the file that the pods mount keeps the old value.
apiVersion: example.com/v1
kind: Site
metadata:
  name: shop
  namespace: web
  uid: shop
  generation: 2
  managedFields:
  - {manager: kubectl-client-side-apply, operation: Update, time: '2026-03-02T10:00:00Z', fieldsV1: {'f:spec': {}}}
spec: {options: {retention.hours: 168}}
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
  name: shop-config
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T09:00:00Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:data': {}}
data:
  shop.properties: |
    retention.hours=48
    port=80
