apiVersion: kubectl-drift/v1
kind: Profile
name: sap-btp-instance
description: SAP BTP service operator 0.6 to 0.11
for: {group: services.cloud.sap.com, kind: ServiceInstance}

let:
  generation: "${metadata.?generation.orValue(1)}"
  conditions: "${status.?conditions.orValue([])}"
  succeeded: "${conditions.filter(c, c.type == 'Succeeded')[?0]}"
  # 0.6.0 retries for ever, and calls that being in progress.
  refused: >-
    ${succeeded.?status.orValue('') == 'False' && (succeeded.?reason.orValue('') == 'UpdateFailed'
    || (succeeded.?reason.orValue('') == 'UpdateInProgress' && succeeded.?message.orValue('').matches('(?i)error|not supported|failed')))}

  # status.hashedSpec is a hash of the spec as Go encodes it: in this order, without what is empty.
  user: "${spec.?userInfo.orValue({})}"
  userInfo: "${['username', 'uid', 'groups', 'extra'].filter(k, k in user && user[k].size() > 0).map(k, toJson(k) + ':' + toJson(user[k]))}"
  sources: >-
    ${spec.?parametersFrom.orValue([]).map(s, has(s.secretKeyRef)
    ? '{"secretKeyRef":{"name":' + toJson(s.secretKeyRef.name) + ',"key":' + toJson(s.secretKeyRef.key) + '}}' : '{}')}
  special:
    shared: "false"
    parametersFrom: "[${sources.join(',')}]"
    userInfo: "{${userInfo.join(',')}}"
  order: [serviceOfferingName, servicePlanName, dataCenter, servicePlanID, externalName, shared, parameters,
          parametersFrom, watchParametersFromChanges, customTags, userInfo, btpAccessCredentialsSecret]
  encoded: >-
    {${order.filter(k, k == 'shared' || (k in spec && spec[k] != '' && spec[k] != []))
    .map(k, toJson(k) + ':' + (k in special ? special[k] : toJson(spec[k]))).join(',')}}

  # The webhook's stamp has no owner and no time, so all that managedFields can show is a real change.
  writers: "${managedFields.filter(m, 'f:spec' in m.?fieldsV1.orValue({}))}"
  editors: "${writers.size() > 1 ? writers.filter(m, !('.' in m.fieldsV1['f:spec']) && m.?time.orValue('z') >= metadata.creationTimestamp) : []}"
  rewriters: "${writers.filter(m, m.?time.orValue('z') > metadata.creationTimestamp)}"
  edited: "${editors.map(m, m.fieldsV1['f:spec'].filter(f, f != 'f:userInfo').map(f, 'spec.' + f.substring(2))).flatten()}"

# After a change that leaves the hash alone, a running operator writes no status, and the lag stays.
observed:
  when: >-
    ${status.?observedGeneration.or(succeeded.?observedGeneration).orValue(generation) >= generation
    || (status.?hashedSpec.orValue('') in [md5(encoded), sha256(encoded)]
    && (!spec.?shared.orValue(false) || conditions.exists(c, c.type == 'Shared')))}
  reason: the spec has changed since the operator last sent it to the broker

ignore:
  - kind: ServiceInstance
    path: spec.userInfo
    when: "${refused && generation > 1 && edited.size() == 0}"
    reason: a webhook restamps it when another user replaces the instance, which alone sends the broker an update

notes:
  - when: "${refused}"
    text: >-
      the broker refused an update${status.?ready.orValue('') == 'True' ? '; the instance is still usable, as it was before' : ''}
  - when: "${refused && edited.size() > 0}"
    text: "the update held a real change: ${editors.map(m, m.manager).join(', ')} set ${edited.join(', ')}"
  - when: "${refused && edited.size() == 0 && rewriters.size() > 0}"
    text: "${rewriters[0].manager} wrote to the instance after its creation, so the update may have held a real change"
  - when: "${refused && edited.size() == 0 && rewriters.size() == 0 && writers.size() > 0}"
    text: >-
      no field was set or changed since creation, so a restamp of spec.userInfo or the removal of a field moved the
      generation; only an earlier copy of the spec can tell which
  - when: "${refused && writers.size() == 0}"
    text: without managedFields there is no telling a restamp of spec.userInfo from a real change

forbid:
  - {when: true, reason: a write to an instance can call the broker or orphan the cloud resource}
