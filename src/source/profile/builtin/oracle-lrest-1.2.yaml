apiVersion: kubectl-drift/v1
kind: Profile
name: oracle-lrest-1.2
description: Oracle Database Operator 1.2.0
for: {group: database.oracle.com, kind: LREST}
manager: manager
writes: update
exact: false

# The CRD gives each of these fields a default, so a stored spec shows which release is installed.
fits:
  - "${!has(spec.trace_level_client)}"
  - "${!has(spec.passwordProtection)}"

let:
  app: "${metadata.name}-lrest"
  phase: "${status.?phase.orValue('')}"
  # How the operator stores a Secret reference that was not given.
  unset: {key: "", secretName: ""}
  tlsKey: "${spec.?cdbTlsKey.?secret.orValue(unset)}"
  tlsCrt: "${spec.?cdbTlsCrt.?secret.orValue(unset)}"
  adminUser: "${spec.?cdbAdminUser.?secret.orValue(unset)}"
  adminPwd: "${spec.?cdbAdminPwd.?secret.orValue(unset)}"
  webUser: "${spec.?webServerUser.?secret.orValue(unset)}"
  webPwd: "${spec.?webServerPwd.?secret.orValue(unset)}"
  publicKey: "${spec.?cdbPubKey.?secret.orValue(unset)}"
  privateKey: "${spec.?cdbPrvKey.?secret.orValue(unset)}"

# On some spec changes the operator deletes and rebuilds the ReplicaSet itself. At ValidatingPods, though, it waits
# for ever for a ReplicaSet that is missing or cannot start, so that one is still checked.
hold:
  - when: "${phase != 'ValidatingPods' && !(phase == 'Ready' && status.?status.orValue(false))}"
    reason: "the operator has not finished with it (phase ${phase == '' ? 'not set' : phase})"

forbid:
  - {when: true, reason: "an annotation starts no reconcile, and the operator's webhooks can refuse any write"}

children:
  - owner: none # An ownerReference wakes the operator before the pod exists, which crashes release 1.1.0.
    repair: {keepRunning: true}
    warning: The operator panics if it reconciles a Ready resource while this ReplicaSet has no pod.
    # An upgraded operator leaves existing children as they were. The new shape may not suit their image.
    hold:
      - when: >-
          ${live.spec.template.spec.containers.exists(c, c.?env.orValue([]).exists(e, e.name == 'TRACE_LEVEL_CLIENT'))
          && has(live.spec.template.spec.?securityContext.runAsGroup)}
        reason: built by a later release of the operator than the installed 1.2.0, so it is left alone
    template:
      apiVersion: apps/v1
      kind: ReplicaSet
      metadata:
        name: "${app}-rs"
        labels: {name: "${app}-rs"}
      spec:
        replicas: "${spec.?replicas.orValue(0)}"
        selector:
          matchLabels: {name: "${app}"}
        template:
          metadata:
            name: "${app}"
            namespace: "${metadata.namespace}"
            labels: {name: "${app}"}
          spec:
            nodeSelector: "${spec.?nodeSelector}"
            imagePullSecrets:
              - $when: "${spec.?lrestImagePullSecret.orValue('') != ''}"
                name: "${spec.lrestImagePullSecret}"
            securityContext: {runAsNonRoot: true, fsGroup: 54321, seccompProfile: {type: RuntimeDefault}}
            containers:
              - name: "${app}"
                image: "${spec.?lrestImage}"
                imagePullPolicy: "${spec.?lrestImagePullPolicy.orValue('Always')}"
                securityContext:
                  runAsNonRoot: true
                  runAsUser: 54321
                  allowPrivilegeEscalation: false
                  capabilities: {drop: [ALL]}
                volumeMounts:
                  - {name: secrets, mountPath: /opt/oracle/lrest/certificates, readOnly: true}
                env:
                  - {name: ORACLE_HOST, value: "${spec.?dbServer}"}
                  - {name: DBTNSURL, value: "${spec.?dbTnsurl}"}
                  - {name: TLSCRT, value: "${tlsCrt.key}"}
                  - {name: TLSKEY, value: "${tlsKey.key}"}
                  - {name: PUBKEY, value: "${publicKey.key}"}
                  - {name: PRVKEY, value: "${privateKey.key}"}
                  - {name: ORACLE_PORT, value: "${string(spec.?dbPort.orValue(0))}"}
                  - {name: LREST_PORT, value: "${string(spec.?lrestPort.orValue(0))}"}
                  - {name: ORACLE_SERVICE, value: "${spec.?serviceName}"}
                  - {name: R1, valueFrom: {secretKeyRef: {name: "${adminUser.secretName}", key: "${adminUser.key}"}}}
                  - {name: R2, valueFrom: {secretKeyRef: {name: "${adminPwd.secretName}", key: "${adminPwd.key}"}}}
                  - {name: R3, valueFrom: {secretKeyRef: {name: "${webUser.secretName}", key: "${webUser.key}"}}}
                  - {name: R4, valueFrom: {secretKeyRef: {name: "${webPwd.secretName}", key: "${webPwd.key}"}}}
            volumes:
              - name: secrets
                projected:
                  defaultMode: 438
                  sources: >-
                    ${[publicKey, privateKey, tlsKey, tlsCrt]
                    .map(s, {'secret': {'name': s.secretName, 'items': [{'key': s.key, 'path': s.key}]}})}

  - hold:
      - when: "${phase == 'ValidatingPods'}"
        reason: the operator is still waiting for its pods
    template:
      apiVersion: v1
      kind: Service
      metadata: {name: "${app}"}
      spec:
        selector: {name: "${app}"}
        clusterIP: None
