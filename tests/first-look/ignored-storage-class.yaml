# The storage class was changed. The operator has written the StatefulSet since, and cannot change its claim template.
apiVersion: example.com/v1
kind: Site
metadata:
  name: shop
  namespace: web
  uid: shop
  generation: 2
  managedFields:
  - {manager: kubectl-client-side-apply, operation: Update, time: '2026-03-02T10:00:00Z', fieldsV1: {'f:spec': {}}}
spec: {persistence: {storageClass: fast, size: 10Gi}}
status: {phase: Running}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shop
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T10:00:05Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec:
  replicas: 2
  selector: {matchLabels: {app: shop}}
  volumeClaimTemplates:
  - {metadata: {name: data}, spec: {storageClassName: slow, resources: {requests: {storage: 10Gi}}}}
  template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: main, image: 'registry.example/shop:1.0.0'}]}}
