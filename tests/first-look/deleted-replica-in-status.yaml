# Each replica has a StatefulSet, and the status names a pod whose StatefulSet is gone.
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
status: {phase: Running, pods: [shop-a-0, shop-b-0]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shop-a
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T09:00:00Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec:
  replicas: 1
  selector: {matchLabels: {app: shop-a}}
  template:
    metadata: {labels: {app: shop-a}}
    spec: {containers: [{name: main, image: 'registry.example/shop:1.0.0'}]}
---
apiVersion: v1
kind: Pod
metadata: {name: shop-a-0, namespace: web}
