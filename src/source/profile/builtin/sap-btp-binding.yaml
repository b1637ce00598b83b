apiVersion: kubectl-drift/v1
kind: Profile
name: sap-btp-binding
description: SAP BTP service operator 0.6 to 0.11
for: {group: services.cloud.sap.com, kind: ServiceBinding}
exact: false

read:
  instance:
    apiVersion: services.cloud.sap.com/v1
    kind: ServiceInstance
    namespace: "${spec.?serviceInstanceNamespace}"
    name: "${spec.serviceInstanceName}"

hold:
  - when: "${'services.cloud.sap.com/stale' in metadata.?labels.orValue({})}"
    reason: it is a rotated copy, which the operator will delete
  - when: "${status.?ready.orValue('') != 'True'}"
    reason: it is not Ready, so it need not have its Secret

# Only its rotation policy can change, and on 0.6.0 observedGeneration stays behind after that.
observed: {when: true, reason: ""}

forbid:
  - {write: status, when: true, reason: its status steers the operator}
  - write: nudge
    when: >-
      ${instance.?status.?conditions.orValue([])
      .exists(c, c.type == 'Succeeded' && c.status == 'False' && c.?reason.orValue('').endsWith('InProgress'))}
    reason: >-
      while ServiceInstance ${spec.serviceInstanceName} has an operation in progress, a nudge would cost the binding
      its bindingID and restore no Secret

children:
  # The credentials are the broker's. A placeholder would stay for ever, since the operator only checks that it exists.
  - partial: true
    repair: {missing: nudge, changed: never}
    warning: >-
      A nudge also starts a credential rotation that is due. If Service Manager no longer has the binding, 0.6.0 makes
      a new one with new credentials.
    template:
      apiVersion: v1
      kind: Secret
      metadata: {name: "${spec.?secretName.orValue(metadata.name)}"}
