# Two other Sites have a Service, and this one has lost its own.
apiVersion: example.com/v1
kind: Site
metadata:
  name: shop
  namespace: web
  uid: shop
  generation: 1
  managedFields:
  - {manager: kubectl-client-side-apply, operation: Update, time: '2026-03-02T09:00:00Z', fieldsV1: {'f:spec': {}}}
spec: {}
status: {phase: Running}
---
apiVersion: example.com/v1
kind: Site
metadata:
  name: blog
  namespace: web
  uid: blog
  generation: 1
  managedFields:
  - {manager: kubectl-client-side-apply, operation: Update, time: '2026-03-02T09:00:00Z', fieldsV1: {'f:spec': {}}}
spec: {}
status: {phase: Running}
---
apiVersion: example.com/v1
kind: Site
metadata:
  name: wiki
  namespace: web
  uid: wiki
  generation: 1
  managedFields:
  - {manager: kubectl-client-side-apply, operation: Update, time: '2026-03-02T09:00:00Z', fieldsV1: {'f:spec': {}}}
spec: {}
status: {phase: Running}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: shop, uid: shop}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T09:00:00Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:data': {}}
data: {a: b}
---
apiVersion: v1
kind: Service
metadata:
  name: blog
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: blog, uid: blog}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T09:00:00Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec: {}
---
apiVersion: v1
kind: Service
metadata:
  name: wiki
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: wiki, uid: wiki}]
  managedFields:
  - manager: site-operator
    operation: Update
    time: '2026-03-02T09:00:00Z'
    fieldsV1: {'f:metadata': {'f:ownerReferences': {}}, 'f:spec': {}}
spec: {}
