# Two changes that did not arrive. The Kafka's operator keeps running out of memory, and the Search's ignores the field.
apiVersion: example.com/v1
kind: Kafka
metadata: {name: orders, namespace: shop, uid: orders, generation: 2}
spec: {replicas: 3}
status: {phase: Pending}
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
apiVersion: example.com/v1
kind: Search
metadata: {name: catalog, namespace: shop, uid: catalog, generation: 2}
spec: {image: "registry.example/search:2.5.0"}
status: {phase: Running}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: catalog
  namespace: shop
  ownerReferences: [{apiVersion: example.com/v1, kind: Search, name: catalog, uid: catalog}]
  managedFields:
    - manager: search-operator
      operation: Update
      fieldsV1:
        "f:metadata": {"f:ownerReferences": {}}
        "f:spec": {"f:template": {"f:spec": {"f:containers": {'k:{"name":"search"}': {"f:image": {}}}}}}
spec:
  selector: {matchLabels: {app: catalog}}
  template:
    metadata: {labels: {app: catalog}}
    spec: {containers: [{name: search, image: "registry.example/search:2.4.1"}]}
