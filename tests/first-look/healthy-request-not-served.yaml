# The request is meant for another platform, so its Secret was never made.
apiVersion: example.com/v1
kind: Site
metadata:
  name: shop
  namespace: web
  uid: shop
  generation: 1
  managedFields:
  - {manager: kubectl-client-side-apply, operation: Update, time: '2026-03-02T09:00:00Z', fieldsV1: {'f:spec': {}}}
spec: {secretName: shop-login}
status: {provisioned: false}
---
apiVersion: v1
kind: Secret
metadata: {name: other, namespace: web}
type: Opaque
