# What the operator builds afresh for the Queue in queue-now.yaml, as kubectl get would print it.
apiVersion: example.com/v1
kind: Queue
metadata: {name: orders, namespace: shop, uid: "7", generation: 1}
spec: {version: 4.2.0, size: 3, port: 5672, logLevel: warn, memory: 1Gi, owner: billing}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orders
  namespace: shop
  ownerReferences: [{apiVersion: example.com/v1, kind: Queue, name: orders, uid: "7", controller: true}]
  managedFields:
    - manager: queue-operator
      operation: Update
      fieldsV1:
        f:metadata: {"f:ownerReferences": {'k:{"uid":"7"}': {}}}
        f:spec:
          f:replicas: {}
          f:selector: {}
          f:template:
            f:metadata: {"f:labels": {"f:queue": {}}}
            f:spec:
              f:containers:
                k:{"name":"broker"}:
                  .: {}
                  f:image: {}
                  f:args: {}
                  f:env: {'k:{"name":"HEAP_BYTES"}': {".": {}, "f:value": {}}}
                  f:resources: {"f:limits": {"f:memory": {}}}
spec:
  replicas: 3
  selector: {matchLabels: {queue: orders}}
  template:
    metadata: {labels: {queue: orders}}
    spec:
      containers:
        - name: broker
          image: registry.example/broker:4.2.0
          args: [--log-level=warn]
          env: [{name: HEAP_BYTES, value: "805306368"}]
          resources: {limits: {memory: 1Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: orders-client
  namespace: shop
  ownerReferences: [{apiVersion: example.com/v1, kind: Queue, name: orders, uid: "7", controller: true}]
  managedFields:
    - manager: queue-operator
      operation: Update
      fieldsV1:
        f:metadata: {"f:ownerReferences": {'k:{"uid":"7"}': {}}}
        f:spec: {"f:ports": {'k:{"port":5672,"protocol":"TCP"}': {".": {}}}, "f:selector": {}}
spec: {selector: {queue: orders}, ports: [{port: 5672}]}
