# A made-up Site that was deleted after its operator, and what an earlier Site left behind.
apiVersion: example.com/v1
kind: Site
metadata:
  name: shop
  namespace: web
  uid: "2"
  deletionTimestamp: "2026-03-02T09:00:00Z"
  finalizers: [example.com/dns]
---
apiVersion: v1
kind: Service
metadata:
  name: blog
  namespace: web
  ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: blog, uid: "1", controller: true}]
spec: {ports: [{port: 80}]}
