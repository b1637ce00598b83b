# A Kafka whose new image has not arrived, because its operator keeps running out of memory.
apiVersion: example.com/v1
kind: Kafka
metadata:
  name: orders
  namespace: shop
  uid: orders
  generation: 2
  managedFields:
    - {manager: kubectl-edit, operation: Update, time: "2026-03-02T09:30:00Z", fieldsV1: {"f:spec": {"f:image": {}}}}
    - {manager: kafka-operator, operation: Update, subresource: status, time: "2026-03-02T02:10:00Z", fieldsV1: {"f:status": {}}}
spec: {image: "registry.example/kafka:4.1.0"}
status: {phase: Running}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orders
  namespace: shop
  ownerReferences: [{apiVersion: example.com/v1, kind: Kafka, name: orders, uid: orders}]
  managedFields:
    - manager: kafka-operator
      operation: Update
      time: "2026-03-01T12:00:00Z"
      fieldsV1:
        "f:metadata": {"f:ownerReferences": {}}
        "f:spec": {"f:template": {"f:spec": {"f:containers": {'k:{"name":"kafka"}': {"f:image": {}}}}}}
spec:
  selector: {matchLabels: {app: orders}}
  template:
    metadata: {labels: {app: orders}}
    spec: {containers: [{name: kafka, image: "registry.example/kafka:4.0.0"}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kafka-operator}
rules: [{apiGroups: [example.com], resources: [kafkas, kafkas/status], verbs: [get, list, watch, update]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kafka-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kafka-operator}
subjects: [{kind: ServiceAccount, namespace: ops, name: kafka-operator}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kafka-operator, namespace: ops}
spec:
  selector: {matchLabels: {app: kafka-operator}}
  template:
    metadata: {labels: {app: kafka-operator}}
    spec:
      serviceAccountName: kafka-operator
      containers: [{name: manager, image: "registry.example/kafka-operator:1.2.0", resources: {limits: {memory: 128Mi}}}]
status: {observedGeneration: 1, replicas: 1}
---
apiVersion: v1
kind: Pod
metadata: {name: kafka-operator-7c9d5-x2x9k, namespace: ops, labels: {app: kafka-operator}}
spec:
  serviceAccountName: kafka-operator
  containers: [{name: manager, image: "registry.example/kafka-operator:1.2.0"}]
status:
  containerStatuses:
    - name: manager
      restartCount: 14
      state: {waiting: {reason: CrashLoopBackOff}}
      lastState: {terminated: {exitCode: 137, reason: OOMKilled}}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: kafka-operator, namespace: ops}
spec: {holderIdentity: kafka-operator-7c9d5-x2x9k_1, leaseDurationSeconds: 15, renewTime: "2026-03-02T02:14:00.000000Z"}
