# The Broker operator as OLM would install it. Words in capitals after a dollar sign are filled in.
#
# There is no pod network, so each Service is a name for loopback, where the harness serves the webhooks.
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: brokers.brokers.example.com}
  spec:
    group: brokers.example.com
    scope: Namespaced
    names: {kind: Broker, plural: brokers}
    versions:
    - &version
      name: v1
      served: true
      storage: false
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    - {<<: *version, name: v1alpha1, storage: true}
    conversion:
      strategy: Webhook
      webhook:
        conversionReviewVersions: [v1]
        clientConfig: {caBundle: $AUTHORITY, service: {namespace: operators, name: broker-operator, port: $PORT, path: /convert}}
- apiVersion: v1
  kind: ServiceAccount
  metadata: {name: broker-operator, namespace: operators}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: broker-operator}
  rules:
  - {apiGroups: [brokers.example.com], resources: [brokers, brokers/status], verbs: [get, list, watch, patch]}
  - {apiGroups: ['', apps], resources: [configmaps, services, deployments], verbs: [get, create, patch]}
  - {apiGroups: ['', apps], resources: [secrets, pods, replicasets], verbs: [get, list]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: broker-operator}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: broker-operator}
  subjects: [{kind: ServiceAccount, name: broker-operator, namespace: operators}]
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: broker-settings, namespace: operators}
  data: {zone: north}
- apiVersion: v1
  kind: Secret
  metadata: {name: broker-cloud, namespace: operators}
  stringData: {key: $CLOUD_KEY}
- apiVersion: v1
  kind: Secret
  metadata: {name: broker-service-cert, namespace: operators}
  data: {tls.crt: $CERTIFICATE, tls.key: $KEY}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: broker-operator, namespace: operators}
  spec:
    selector: {matchLabels: {app: broker-operator}}
    template:
      metadata:
        labels: {app: broker-operator}
        annotations: {olm.targetNamespaces: shop}
      spec:
        serviceAccountName: broker-operator
        securityContext: {runAsUser: 1000680000}
        containers:
        - name: manager
          image: $IMAGE
          args: [operator, --webhook-port=9443]
          ports: [{name: webhook, containerPort: 9443}]
          env:
          - {name: AGENT, value: agent-1}
          - {name: OUTSIDE, value: $OUTSIDE}
          - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          - {name: WATCH_NAMESPACE, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['olm.targetNamespaces']"}}}
          - {name: CLOUD_KEY, valueFrom: {secretKeyRef: {name: broker-cloud, key: key}}}
          volumeMounts:
          - &certificates-mount {name: certificates, mountPath: $CERTIFICATES}
          - {name: settings, mountPath: /etc/broker}
        volumes:
        - &certificates
          name: certificates
          secret:
            secretName: broker-service-cert
            items: [{key: tls.crt, path: apiserver.crt}, {key: tls.key, path: apiserver.key}]
        - {name: settings, configMap: {name: broker-settings}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: broker-guard, namespace: operators}
  spec:
    selector: {matchLabels: {app: broker-guard}}
    template:
      metadata: {labels: {app: broker-guard}}
      spec:
        containers:
        - {name: guard, image: $IMAGE, args: [guard, --webhook-port=9443], volumeMounts: [*certificates-mount]}
        volumes: [*certificates]
- apiVersion: v1
  kind: Service
  metadata: {name: broker-operator, namespace: operators}
  spec: {type: ExternalName, externalName: 127.0.0.1, selector: {app: broker-operator}, ports: [{port: $PORT, targetPort: webhook}]}
- apiVersion: v1
  kind: Service
  metadata: {name: broker-guard, namespace: operators}
  spec: {type: ExternalName, externalName: 127.0.0.1, selector: {app: broker-guard}, ports: [{port: $PORT, targetPort: 9443}]}
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: broker}
  webhooks:
  - name: mesh.brokers.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}
    rules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]
    clientConfig: {caBundle: $AUTHORITY, service: {namespace: operators, name: broker-operator, port: $PORT, path: /mutate}}
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: broker}
  webhooks:
  - name: guard.brokers.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    rules: [{apiGroups: [brokers.example.com], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [brokers]}]
    clientConfig: {caBundle: $AUTHORITY, service: {namespace: operators, name: broker-guard, port: $PORT, path: /validate}}
