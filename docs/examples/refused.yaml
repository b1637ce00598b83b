# The same ServiceInstance, after another user replaced it with identical content.
apiVersion: services.cloud.sap.com/v1
kind: ServiceInstance
metadata:
  name: audit-log
  namespace: shop
  uid: "1"
  generation: 2
  creationTimestamp: "2026-03-02T09:00:00Z"
  managedFields:
    - manager: kubectl-create
      operation: Update
      time: "2026-03-02T09:00:00Z"
      fieldsV1: {"f:spec": {".": {}, "f:serviceOfferingName": {}, "f:servicePlanName": {}}}
spec: {serviceOfferingName: auditlog, servicePlanName: standard, userInfo: {username: restore-job}}
status:
  ready: "True"
  conditions:
    - {type: Succeeded, status: "False", observedGeneration: 2, reason: UpdateFailed, message: updates are not supported}
