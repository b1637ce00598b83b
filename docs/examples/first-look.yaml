# A made-up namespace, in the form that `kubectl get -o yaml --show-managed-fields` saves, shortened.
# Someone changed the Search's image and memory, which its operator ignored, and deleted its ConfigMap.
apiVersion: v1
kind: List
items:
- apiVersion: example.com/v1
  kind: Search
  metadata: {name: catalog, namespace: shop, uid: 00000000-0000-0000-0000-000000000001, generation: 2}
  spec:
    image: registry.example/search:2.5.0
    replicas: 3
    resources: {limits: {memory: 8Gi}}
  status: {phase: Running}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: catalog
    namespace: shop
    generation: 1
    ownerReferences: &owner
      - {apiVersion: example.com/v1, kind: Search, name: catalog, uid: 00000000-0000-0000-0000-000000000001, controller: true}
    managedFields:
      - manager: search-operator
        operation: Update
        fieldsV1:
          f:metadata: {"f:ownerReferences": {".": {}, 'k:{"uid":"00000000-0000-0000-0000-000000000001"}': {}}}
          f:spec:
            f:replicas: {}
            f:template:
              f:spec:
                f:containers:
                  k:{"name":"search"}: {".": {}, "f:image": {}, "f:resources": {"f:limits": {"f:memory": {}}}}
  spec:
    replicas: 3
    selector: {matchLabels: {search: catalog}}
    template:
      metadata: {labels: {search: catalog}}
      spec:
        containers:
          - name: search
            image: registry.example/search:2.4.1
            resources: {limits: {memory: 4Gi}}
            envFrom: [{configMapRef: {name: catalog-settings}}]
- apiVersion: v1
  kind: Service
  metadata:
    name: catalog
    namespace: shop
    ownerReferences: *owner
    managedFields:
      - {manager: search-operator, operation: Update, fieldsV1: {"f:spec": {"f:ports": {}, "f:selector": {}}}}
  spec:
    selector: {search: catalog}
    ports: [{port: 9200}]
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: kube-root-ca.crt, namespace: shop}
