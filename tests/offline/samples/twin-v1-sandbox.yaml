apiVersion: kubectl-drift/v1
kind: Twin
context: sandbox
time: "2026-12-27T12:11:59Z"
build:
  operatorImages: ["example.com/queue-operator:1.0.0"]
  finished: false
  waiting:
  - resource: {namespace: shop, kind: Queue, apiVersion: example.com/v1, name: orders}
    reason: 3 calls to pods or to the outside failed
  withPlaceholders:
  - {namespace: shop, kind: Queue, apiVersion: example.com/v1, name: orders}
  webhooks: [queue/defaults.example.com]
  moves:
  - resource: {namespace: shop, kind: Queue, apiVersion: example.com/v1, name: orders}
    field: spec.version
    object: {namespace: shop, kind: StatefulSet, apiVersion: apps/v1, name: orders}
    path: spec.template.spec.containers[name=broker].image
    value: registry.example/broker:4.2.1
  addedByUpdates:
  - {kind: StatefulSet, path: metadata.annotations.capacity}
items:
- apiVersion: example.com/v1
  kind: Queue
  metadata:
    generation: 1
    name: orders
    namespace: shop
    uid: "7"
  spec:
    logLevel: warn
    memory: 1Gi
    owner: billing
    port: 5672
    size: 3
    version: "4.2.0"
- apiVersion: v1
  kind: Service
  metadata:
    managedFields:
    - fieldsV1:
        "f:metadata":
          "f:ownerReferences":
            "k:{\"uid\":\"7\"}": {}
        "f:spec":
          "f:ports":
            "k:{\"port\":5672,\"protocol\":\"TCP\"}":
              ".": {}
          "f:selector": {}
      manager: queue-operator
      operation: Update
    name: orders-client
    namespace: shop
    ownerReferences:
    - apiVersion: example.com/v1
      controller: true
      kind: Queue
      name: orders
      uid: "7"
  spec:
    ports:
    - port: 5672
    selector:
      queue: orders
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    managedFields:
    - fieldsV1:
        "f:metadata":
          "f:ownerReferences":
            "k:{\"uid\":\"7\"}": {}
        "f:spec":
          "f:replicas": {}
          "f:selector": {}
          "f:template":
            "f:metadata":
              "f:labels":
                "f:queue": {}
            "f:spec":
              "f:containers":
                "k:{\"name\":\"broker\"}":
                  ".": {}
                  "f:args": {}
                  "f:env":
                    "k:{\"name\":\"HEAP_BYTES\"}":
                      ".": {}
                      "f:value": {}
                  "f:image": {}
                  "f:resources":
                    "f:limits":
                      "f:memory": {}
      manager: queue-operator
      operation: Update
    name: orders
    namespace: shop
    ownerReferences:
    - apiVersion: example.com/v1
      controller: true
      kind: Queue
      name: orders
      uid: "7"
  spec:
    replicas: 3
    selector:
      matchLabels:
        queue: orders
    template:
      metadata:
        labels:
          queue: orders
      spec:
        containers:
        - args:
          - --log-level=warn
          env:
          - name: HEAP_BYTES
            value: "***"
          image: registry.example/broker:4.2.0
          name: broker
          resources:
            limits:
              memory: 1Gi
withheld:
- object: {namespace: shop, kind: StatefulSet, apiVersion: apps/v1, name: orders}
  paths: ["spec.template.spec.containers[0].env[0].value"]
kinds:
- apiVersion: apps/v1
  kind: StatefulSet
  plural: statefulsets
  namespaced: true
  aliases:
  - sts
- apiVersion: v1
  kind: Service
  plural: services
  namespaced: true
  aliases:
  - svc
- apiVersion: example.com/v1
  kind: Queue
  plural: queues
  namespaced: true
