# A made-up namespace, in the form that `kubectl get cdb,rs,pods,svc -o yaml --show-managed-fields` saves, shortened.
# Someone changed the CDB's image and name, added a variable to its ReplicaSet by hand, and deleted its Service.
apiVersion: v1
kind: List
items:
- apiVersion: database.oracle.com/v4
  kind: CDB
  metadata:
    name: cdb-dev
    namespace: oracle
    uid: 00000000-0000-0000-0000-000000000001
    generation: 2
    managedFields:
      - {manager: kubectl-create, operation: Update, fieldsV1: {"f:spec": {".": {}, "f:dbPort": {}, "f:dbServer": {}}}}
      - {manager: kubectl-edit, operation: Update, fieldsV1: {"f:spec": {"f:cdbName": {}, "f:ordsImage": {}}}}
  spec:
    cdbName: DEV2
    dbServer: database
    dbPort: 1521
    serviceName: dev
    ordsImage: ords:24.1
    ordsPort: 8888
    replicas: 1
    sysAdminPwd: {secret: {secretName: dev-db, key: sys}}
    cdbAdminUser: {secret: {secretName: dev-db, key: user}}
    cdbAdminPwd: {secret: {secretName: dev-db, key: admin}}
    ordsPwd: {secret: {secretName: dev-rest, key: ords}}
    webServerUser: {secret: {secretName: dev-rest, key: web-user}}
    webServerPwd: {secret: {secretName: dev-rest, key: web}}
    cdbTlsKey: {secret: {secretName: dev-tls, key: tls.key}}
    cdbTlsCrt: {secret: {secretName: dev-tls, key: tls.crt}}
  status: {phase: Ready, status: true}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: cdb-dev-ords-rs
    namespace: oracle
    uid: 00000000-0000-0000-0000-000000000002
    generation: 2
    labels: {name: cdb-dev-ords-rs}
    managedFields:
      - manager: manager
        operation: Update
        fieldsV1:
          f:spec:
            f:template:
              f:spec:
                f:containers:
                  k:{"name":"cdb-dev-ords"}: {".": {}, "f:image": {}}
      - manager: kubectl-set
        operation: Update
        fieldsV1:
          f:spec:
            f:template:
              f:spec:
                f:containers:
                  k:{"name":"cdb-dev-ords"}:
                    f:env:
                      k:{"name":"DEBUG"}: {".": {}, "f:name": {}, "f:value": {}}
  spec:
    replicas: 1
    selector:
      matchLabels: {name: cdb-dev-ords}
    template:
      metadata:
        name: cdb-dev-ords
        namespace: oracle
        labels: {name: cdb-dev-ords}
      spec: &pod
        containers:
          - name: cdb-dev-ords
            image: ords:23.4
            imagePullPolicy: Always
            volumeMounts: [{name: secrets, mountPath: /opt/oracle/ords/secrets, readOnly: true}]
            env:
              - {name: ORACLE_HOST, value: database}
              - {name: DBTNSURL}
              - {name: TLSCRT, value: tls.crt}
              - {name: TLSKEY, value: tls.key}
              - {name: ORACLE_PORT, value: "1521"}
              - {name: ORDS_PORT, value: "8888"}
              - {name: ORACLE_SERVICE, value: dev}
              - {name: ORACLE_PWD_KEY, value: sys}
              - {name: CDBADMIN_USER_KEY, value: user}
              - {name: CDBADMIN_PWD_KEY, value: admin}
              - {name: ORDS_PWD_KEY, value: ords}
              - {name: WEBSERVER_USER_KEY, value: web-user}
              - {name: WEBSERVER_PASSWORD_KEY, value: web}
              - {name: DEBUG, value: "1"}
        volumes:
          - name: secrets
            projected:
              defaultMode: 438
              sources:
                - secret: {name: dev-db, items: [{key: sys, path: sys}]}
                - secret: {name: dev-db, items: [{key: user, path: user}]}
                - secret: {name: dev-tls, items: [{key: tls.key, path: tls.key}]}
                - secret: {name: dev-tls, items: [{key: tls.crt, path: tls.crt}]}
                - secret: {name: dev-db, items: [{key: admin, path: admin}]}
                - secret: {name: dev-rest, items: [{key: ords, path: ords}]}
                - secret: {name: dev-rest, items: [{key: web-user, path: web-user}]}
                - secret: {name: dev-rest, items: [{key: web, path: web}]}
  status: {replicas: 1, readyReplicas: 1}
- apiVersion: v1
  kind: Pod
  metadata:
    name: cdb-dev-ords-rs-x7k2p
    namespace: oracle
    labels: {name: cdb-dev-ords}
    ownerReferences:
      - {apiVersion: apps/v1, kind: ReplicaSet, name: cdb-dev-ords-rs, uid: 00000000-0000-0000-0000-000000000002, controller: true}
  spec: *pod
  status: {phase: Running}
- apiVersion: v1
  kind: Service
  metadata: {name: database, namespace: oracle}
  spec:
    selector: {name: database}
    ports: [{port: 1521}]
