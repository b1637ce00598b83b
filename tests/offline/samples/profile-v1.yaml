# Every key of version 1.
apiVersion: kubectl-drift/v1
kind: Profile
name: sample
description: A sample
for: {group: example.com, kind: Site}
manager: operator
writes: apply
exact: false
learnedFrom: [shop]
wait: 10s
fits: ["${has(spec.image) || has(schema.properties)}"]
let:
  name: "${metadata.name.truncate(50)}"
read:
  settings: {apiVersion: v1, kind: ConfigMap, namespace: shared, name: "${name}"}
  nodes: {apiVersion: v1, kind: Node, selector: {pool: a}}
hold:
  - {when: "${status.?upgrading}", reason: "it is upgrading to ${spec.image}"}
ignore:
  - {kind: Deployment, namespace: web, name: "${name}", path: spec.replicas, reason: a load test, when: true, until: 2030-01-31}
children:
  - forEach: "${spec.?groups}"
    when: "${index < 3}"
    owner: shared
    warning: A restart drops connections.
    hold:
      - {when: "${has(live.spec.paused)}", reason: paused}
    repair:
      missing: write
      changed: write
      keepRunning: true
      restartPods: true
      fields:
        - {path: spec.replicas, repair: never, reason: the operator scales it}
    template:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: "${name}-${item.name}"
        labels: "${metadata.?labels.orValue({}).merge({'nodes': string(nodes.size())})}"
        annotations: {$when: "${has(settings.data)}", $splice: "${spec.?notes}", "${name}/script": "echo $${HOME}"}
  - selector: {app: "${name}"}
    partial: true
    owner: none
    repair: never
    template: {apiVersion: v1, kind: Pod}
  - repair: nudge
    template: {apiVersion: v1, kind: Secret, metadata: {name: "${name}"}}
status: {hash: "${sha256(toJson(spec)) + md5(name)}"}
observed: {when: "${managedFields.size() > 0}", reason: never seen}
staleConditions:
  - {type: Degraded, when: "${spec.?off}", reason: its writer is off}
outdatedCrd:
  - {path: status.hash, when: "${!has(schema.properties)}", reason: it is pruned}
forbid:
  - {write: finalizer, when: true, reason: it would orphan a database}
notes:
  - {when: "${spec.?off}", text: it is off}
