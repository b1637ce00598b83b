apiVersion: kubectl-drift/v1
kind: Profile
name: infinispan
description: Infinispan operator 2.5
for: {group: infinispan.org, kind: Infinispan}
manager: infinispan-operator
writes: update
exact: false

let:
  # The CRD of 2.0.6 is right for operator 2.0.6. The sign of a newer one is a resource that gets no status. Where the
  # CRD cannot be seen, it is a generation that climbs as the operator keeps adding a version that is pruned.
  stalled: >-
    ${!has(status.conditions) && (has(schema.properties)
    ? 'security' in schema.?properties.?status.?required.orValue([])
    : !has(spec.version) && metadata.?generation.orValue(1) > 20)}
  name: "${metadata.name}"
  # They differ only after a Hot Rod rolling upgrade.
  set: "${status.?statefulSetName.orValue(name)}"
  busy: >-
    ${status.?conditions.orValue([]).filter(c, c.status == 'True'
    && c.type in ['Upgrade', 'Stopping', 'GracefulShutdown', 'ScalingUp', 'ScalingDown']).map(c, c.type)}
  # Each is "limit" or "limit:request".
  memory: "${spec.?container.?memory.optMap(text, text.split(':'))}"
  cpu: "${spec.?container.?cpu.optMap(text, text.split(':'))}"
  jmx: "${spec.?jmx.?enabled.orValue(false)}"
  expose: "${spec.?expose.?type.orValue('')}"

# Releases that write no status.operand make other children.
fits: ["${has(status.operand) || stalled}"]

outdatedCrd:
  - path: status.security
    when: "${stalled}"
    reason: >-
      the CRD of release 2.0.6 requires status.security and status.conditions[*].message, and prunes spec.version, so
      a later operator can write no status and makes no children; after updating it, set spec.version

hold:
  - when: "${'ScalingUp' in busy}"
    reason: it is scaling up, and until every new pod is ready the operator points its Service at no pod on purpose
  - when: "${busy.size() > 0}"
    reason: "its condition ${busy[0]} is True"
  # The conditions come a moment after the spec changes, or never if the operator is down.
  - when: "${spec.?replicas.orValue(0) == 0 || spec.replicas != status.?replicas.orValue(0)}"
    reason: it is being scaled or shut down, which only the operator can do safely
  - when: "${has(status.hotRodRollingUpgradeStatus) || status.operand.?phase.orValue('') == 'Pending'}"
    reason: it is being upgraded

# Writing the new image would skip the graceful shutdown that protects the data.
observed:
  when: >-
    ${(!has(spec.version) || spec.version == status.operand.?version.orValue(spec.version))
    && (spec.?image.orValue('') == '' || spec.image == status.operand.?image.orValue(spec.image))}
  reason: spec.version or spec.image asks for an upgrade that the operator has not begun

# Hashes, the server's XML, passwords and probe paths cannot be derived. So every child is partial, and only the
# operator can make a missing one. It does not poll, but any annotation makes it reconcile.
children:
  - partial: true
    repair:
      missing: nudge
      fields:
        - {path: spec.replicas, repair: nudge}
        - {path: spec.volumeClaimTemplates, repair: never, reason: "the operator does not change a cluster's storage, and doing so would lose its data"}
    template:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: "${set}"}
      spec:
        replicas: "${spec.replicas}"
        volumeClaimTemplates:
          - {$when: "${!spec.?service.?container.?ephemeralStorage.orValue(false)}", metadata: {name: data-volume}}
        template:
          metadata:
            labels: {app: infinispan-pod, clusterName: "${name}", infinispan_cr: "${name}"}
          spec:
            containers:
              - name: infinispan
                image: "${status.operand.image}"
                resources:
                  limits:
                    memory: "${memory.optMap(both, both[0])}"
                    cpu: "${cpu.optMap(both, both[0])}"
                  requests:
                    memory: "${memory.optMap(both, both[both.size() - 1])}"
                    cpu: "${cpu.optMap(both, both[both.size() - 1])}"
                env:
                  - {name: MANAGED_ENV, value: "TRUE"}
                  - $when: "${spec.?container.?extraJvmOpts.orValue('') != ''}"
                    name: JAVA_OPTIONS
                    value: "${spec.container.extraJvmOpts}"
                ports:
                  - {name: infinispan-adm, containerPort: 11223}
                  - {name: ping, containerPort: 8888}
                  - {name: infinispan, containerPort: 11222}
                  - {$when: "${jmx}", name: jfr-jmx, containerPort: 9999}

  - partial: true
    repair: {missing: nudge}
    template:
      apiVersion: v1
      kind: Service
      metadata:
        name: "${name}"
        labels: {app: infinispan-service, clusterName: "${name}", infinispan_cr: "${name}"}
      spec:
        selector: {app: infinispan-pod, clusterName: "${name}"}
        type: ClusterIP
        ports:
          - {name: infinispan, port: 11222, targetPort: 11222}

  - partial: true
    repair: {missing: nudge}
    template:
      apiVersion: v1
      kind: Service
      metadata:
        name: "${set}-ping"
        labels: {app: infinispan-service-ping, clusterName: "${name}", infinispan_cr: "${name}"}
      spec:
        selector: {app: infinispan-pod, clusterName: "${name}"}
        clusterIP: None
        publishNotReadyAddresses: true
        ports:
          - {name: ping, port: 8888, targetPort: 8888}

  - partial: true
    repair: {missing: nudge}
    template:
      apiVersion: v1
      kind: Service
      metadata:
        name: "${name}-admin"
        labels: {app: infinispan-service-admin, clusterName: "${name}", infinispan_cr: "${name}"}
      spec:
        selector: {app: infinispan-pod, clusterName: "${name}"}
        clusterIP: None
        ports:
          - {name: infinispan-adm, port: 11223, targetPort: 11223}
          - {$when: "${jmx}", name: jfr-jmx, port: 9999, targetPort: 9999}

  - partial: true
    repair: {missing: nudge}
    when: "${expose in ['NodePort', 'LoadBalancer']}"
    template:
      apiVersion: v1
      kind: Service
      metadata:
        name: "${name}-external"
        labels: {app: infinispan-service-external, clusterName: "${name}", infinispan_cr: "${name}"}
      spec:
        selector: {app: infinispan-pod, clusterName: "${name}"}
        type: "${expose}"
        ports:
          - port: "${expose == 'LoadBalancer' ? spec.expose.?port.orValue(11222) : 11222}"
            targetPort: 11222

  - partial: true
    repair: {missing: nudge}
    template: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${set}-configuration"}}

  - partial: true
    repair: {missing: nudge}
    template: {apiVersion: v1, kind: Secret, metadata: {name: "${name}-infinispan-security"}}

  - partial: true
    repair: {missing: nudge}
    warning: &passwords The operator makes this Secret with new passwords, and restarts the pods. Restore it from a backup to keep the old ones.
    template: {apiVersion: v1, kind: Secret, metadata: {name: "${name}-generated-operator-secret"}}

  - partial: true
    repair: {missing: nudge}
    warning: *passwords
    when: >-
      ${spec.?security.?endpointAuthentication.orValue(true)
      && spec.?security.?endpointSecretName.orValue('') in ['', name + '-generated-secret']}
    template: {apiVersion: v1, kind: Secret, metadata: {name: "${name}-generated-secret"}}
