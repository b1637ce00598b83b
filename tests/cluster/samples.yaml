# Valid objects with many fields set, from which the property tests draw templates and edits.
parts:
  - &meta {name: sample, labels: {tier: web, example.com/team: blue}, annotations: {note: hello}}
  - &selector {matchLabels: {app: shop}}
  - &pod
    serviceAccountName: default
    automountServiceAccountToken: false
    terminationGracePeriodSeconds: 10
    dnsPolicy: Default
    dnsConfig: {searches: [a.example], options: [{name: ndots, value: "2"}]}
    nodeSelector: {pool: a, zone: b}
    hostAliases: [{ip: 127.0.0.2, hostnames: [a.example]}]
    imagePullSecrets: [{name: pull}]
    tolerations: [{key: pool, operator: Exists}, {key: spot, operator: Equal, value: "yes", effect: NoExecute, tolerationSeconds: 5}]
    securityContext: {runAsUser: 1000, fsGroup: 2000, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 5, podAffinityTerm: {topologyKey: zone, labelSelector: *selector, namespaceSelector: {}}}
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]
    initContainers: [{name: prepare, image: "tools:latest"}, {name: migrate, image: "tools:2", args: [up]}]
    containers:
      - name: app
        image: shop:1
        imagePullPolicy: Never
        args: [--port, "80"]
        stdin: true
        ports: [{name: web, containerPort: 80}, {containerPort: 53, protocol: UDP}]
        env:
          - {name: HOST, value: db}
          - {name: URL, value: "tcp://$(HOST)"}
          - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          - {name: LIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
          - {name: MODE, valueFrom: {configMapKeyRef: {name: shop, key: mode, optional: true}}}
        envFrom: [{prefix: X_, secretRef: {name: shop}}]
        resources: {requests: {cpu: 0.25, memory: 1024Mi}, limits: {cpu: 2000m, memory: 2Gi}}
        readinessProbe: {httpGet: {path: /up, port: 80, scheme: HTTPS}, initialDelaySeconds: 3, timeoutSeconds: 2}
        livenessProbe: {grpc: {port: 90, service: health}, failureThreshold: 5}
        lifecycle: {preStop: {exec: {command: [sleep, "1"]}}}
        securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
        volumeMounts: [{name: config, mountPath: /etc/shop, readOnly: true}]
      - {name: proxy, image: proxy}
    volumes:
      - {name: config, configMap: {name: shop, defaultMode: 256, items: [{key: a, path: a, mode: 288}]}}
      - {name: scratch, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
      - {name: host, hostPath: {path: /data, type: Directory}}
      - {name: token, projected: {sources: [{serviceAccountToken: {path: token, expirationSeconds: 700}}]}}
  - &template {metadata: {labels: {app: shop, version: one}, annotations: {scrape: "true"}}, spec: *pod}
  - &job
    backoffLimit: 2
    parallelism: 2
    completions: 3
    activeDeadlineSeconds: 9000
    template:
      metadata: {labels: {app: shop}}
      spec: {restartPolicy: Never, containers: [{name: app, image: "shop:1", args: [run], env: [{name: A, value: b}]}]}
  - &rules
    - {apiGroups: [""], resources: [pods, services], verbs: [get, list]}
    - {apiGroups: [apps], resources: [deployments], resourceNames: [shop], verbs: [patch]}

objects:
  deployment:
    apiVersion: apps/v1
    kind: Deployment
    metadata: *meta
    spec:
      replicas: 0
      minReadySeconds: 5
      revisionHistoryLimit: 2
      strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 2, maxUnavailable: 10%}}
      selector: *selector
      template: *template
  replica_set: {apiVersion: apps/v1, kind: ReplicaSet, metadata: *meta, spec: {replicas: 0, selector: *selector, template: *template}}
  daemon_set:
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: *meta
    spec: {updateStrategy: {type: OnDelete}, minReadySeconds: 1, selector: *selector, template: *template}
  stateful_set:
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: *meta
    spec:
      replicas: 0
      serviceName: shop
      podManagementPolicy: Parallel
      updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
      persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
      selector: *selector
      template: {metadata: {labels: {app: shop}}, spec: {containers: [{name: app, image: "shop:1"}]}}
      volumeClaimTemplates:
        - metadata: {name: data, labels: {a: b}}
          spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 1024Mi}}}
  job: {apiVersion: batch/v1, kind: Job, metadata: *meta, spec: {<<: *job, suspend: true}}
  cron_job:
    apiVersion: batch/v1
    kind: CronJob
    metadata: *meta
    spec: {schedule: "0 1 * * *", concurrencyPolicy: Forbid, failedJobsHistoryLimit: 4, timeZone: Etc/UTC, jobTemplate: {spec: *job}}
  pod: {apiVersion: v1, kind: Pod, metadata: *meta, spec: {<<: *pod, automountServiceAccountToken: true}}
  service:
    apiVersion: v1
    kind: Service
    metadata: *meta
    spec:
      type: LoadBalancer
      selector: {app: shop, tier: web}
      externalTrafficPolicy: Local
      internalTrafficPolicy: Local
      sessionAffinity: ClientIP
      publishNotReadyAddresses: true
      ports: [{name: web, port: 80, targetPort: web, appProtocol: http}, {name: dns, port: 53, protocol: UDP, targetPort: 5353}]
  headless_service:
    apiVersion: v1
    kind: Service
    metadata: *meta
    spec: {clusterIP: None, selector: {app: shop}, ports: [{name: web, port: 80}]}
  ingress:
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: *meta
    spec:
      ingressClassName: public
      defaultBackend: {service: {name: shop, port: {name: web}}}
      tls: [{hosts: [shop.example], secretName: tls}]
      rules: [{host: shop.example, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: shop, port: {number: 80}}}}]}}]
  network_policy:
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: *meta
    spec:
      podSelector: {matchLabels: {app: shop}, matchExpressions: [{key: tier, operator: In, values: [a, b]}]}
      policyTypes: [Ingress, Egress]
      ingress: [{from: [{namespaceSelector: {}, podSelector: *selector}], ports: [{port: 80, endPort: 90}]}, {}]
      egress: [{to: [{ipBlock: {cidr: 127.0.0.0/8, except: [127.1.0.0/16]}}], ports: [{port: 53, protocol: UDP}]}]
  disruption_budget:
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: *meta
    spec: {maxUnavailable: 1, selector: *selector, unhealthyPodEvictionPolicy: AlwaysAllow}
  autoscaler:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: *meta
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
      minReplicas: 2
      maxReplicas: 5
      metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1024Mi}}}]
      behavior:
        scaleUp: {stabilizationWindowSeconds: 30, selectPolicy: Min}
        scaleDown: {stabilizationWindowSeconds: 60, policies: [{type: Pods, value: 1, periodSeconds: 60}]}
  config_map: {apiVersion: v1, kind: ConfigMap, metadata: *meta, data: {a: "1", b.conf: "x\ny\n"}, binaryData: {c: aGk=}, immutable: true}
  secret: {apiVersion: v1, kind: Secret, metadata: *meta, type: example.com/key, data: {a: aGk=}, stringData: {b: there}}
  service_account:
    {apiVersion: v1, kind: ServiceAccount, metadata: *meta, automountServiceAccountToken: true, imagePullSecrets: [{name: pull}], secrets: [{name: a}]}
  claim:
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: *meta
    spec: {accessModes: [ReadWriteOnce], storageClassName: fast, volumeMode: Block, resources: {requests: {storage: 1024Mi}}}
  limit_range:
    apiVersion: v1
    kind: LimitRange
    metadata: *meta
    spec: {limits: [{type: Container, max: {cpu: 2, memory: 1Gi}, min: {cpu: 100m}, default: {cpu: 1}}, {type: Pod, max: {cpu: 4}}]}
  resource_quota: {apiVersion: v1, kind: ResourceQuota, metadata: *meta, spec: {hard: {pods: 10, limits.cpu: 2000m}, scopes: [Terminating]}}
  role: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: *meta, rules: *rules}
  cluster_role: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: *meta, rules: *rules}
  role_binding:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: *meta
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: shop}
    subjects: [{kind: ServiceAccount, name: shop, namespace: other}, {kind: Group, name: shoppers, apiGroup: rbac.authorization.k8s.io}]
  storage_class:
    apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: *meta
    provisioner: example.com/disk
    parameters: {type: fast}
    reclaimPolicy: Retain
    allowVolumeExpansion: true
    mountOptions: [noatime]
  priority_class: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: *meta, value: 10, description: low, preemptionPolicy: Never}
  webhook_configuration:
    apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: *meta
    webhooks:
      - name: nothing.example.com
        admissionReviewVersions: [v1]
        sideEffects: None
        failurePolicy: Ignore
        timeoutSeconds: 3
        objectSelector: *selector
        clientConfig: {url: "https://127.0.0.1:1/"}
        rules: [{operations: [CONNECT], apiGroups: [nothing.example.com], apiVersions: [v0], resources: [nothings], scope: Cluster}]
