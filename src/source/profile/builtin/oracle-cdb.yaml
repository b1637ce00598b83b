apiVersion: kubectl-drift/v1
kind: Profile
name: oracle-cdb
description: Oracle Database Operator 1.0.0 to 1.2.0
for: {group: database.oracle.com, kind: CDB}
manager: manager
writes: update
exact: false

let:
  app: "${metadata.name}-ords"
  phase: "${status.?phase.orValue('')}"
  # How the operator stores a Secret reference that was not given.
  unset: {key: "", secretName: ""}
  tlsKey: "${spec.?cdbTlsKey.?secret.orValue(unset)}"
  tlsCrt: "${spec.?cdbTlsCrt.?secret.orValue(unset)}"
  adminUser: "${spec.?cdbAdminUser.?secret.orValue(unset)}"
  adminPwd: "${spec.?cdbAdminPwd.?secret.orValue(unset)}"
  webUser: "${spec.?webServerUser.?secret.orValue(unset)}"
  webPwd: "${spec.?webServerPwd.?secret.orValue(unset)}"
  sysPwd: "${spec.?sysAdminPwd.?secret.orValue(unset)}"
  ordsPwd: "${spec.?ordsPwd.?secret.orValue(unset)}"
  privateKey: "${spec.?cdbOrdsPrvKey.?secret.orValue(unset)}"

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
              - $when: "${spec.?ordsImagePullSecret.orValue('') != ''}"
                name: "${spec.ordsImagePullSecret}"
            containers:
              - name: "${app}"
                image: "${spec.?ordsImage}"
                imagePullPolicy: "${spec.?ordsImagePullPolicy.orValue('Always')}"
                volumeMounts:
                  - {name: secrets, mountPath: /opt/oracle/ords/secrets, readOnly: true}
                env:
                  - {name: ORACLE_HOST, value: "${spec.?dbServer}"}
                  - {name: DBTNSURL, value: "${spec.?dbTnsurl}"}
                  - {name: TLSCRT, value: "${tlsCrt.key}"}
                  - {name: TLSKEY, value: "${tlsKey.key}"}
                  - {name: ORACLE_PORT, value: "${string(spec.?dbPort.orValue(0))}"}
                  - {name: ORDS_PORT, value: "${string(spec.?ordsPort.orValue(0))}"}
                  - {name: ORACLE_SERVICE, value: "${spec.?serviceName}"}
                  - {name: ORACLE_PWD_KEY, value: "${sysPwd.key}"}
                  - {name: CDBADMIN_USER_KEY, value: "${adminUser.key}"}
                  - {name: CDBADMIN_PWD_KEY, value: "${adminPwd.key}"}
                  - {name: ORDS_PWD_KEY, value: "${ordsPwd.key}"}
                  - {name: WEBSERVER_USER_KEY, value: "${webUser.key}"}
                  - {name: WEBSERVER_PASSWORD_KEY, value: "${webPwd.key}"}
                  # New in 1.2.0. A resource from an earlier release has no such key.
                  - $when: "${privateKey.secretName != ''}"
                    name: R1
                    valueFrom: {secretKeyRef: {name: "${privateKey.secretName}", key: "${privateKey.key}"}}
            volumes:
              - name: secrets
                projected:
                  defaultMode: 438
                  sources: >-
                    ${[sysPwd, adminUser, tlsKey, tlsCrt, adminPwd, ordsPwd, webUser, webPwd]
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
