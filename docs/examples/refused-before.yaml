# A made-up ServiceInstance, before anyone replaced it.
apiVersion: services.cloud.sap.com/v1
kind: ServiceInstance
metadata: {name: audit-log, namespace: shop, uid: "1", generation: 1}
spec: {serviceOfferingName: auditlog, servicePlanName: standard, userInfo: {username: deployer}}
