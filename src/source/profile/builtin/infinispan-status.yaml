# An empty status.security is normal on current releases. This is for clusters where something still reads it.
apiVersion: kubectl-drift/v1
kind: Profile
name: infinispan-status
description: status.security.endpointSecretName, which some operators read
for: {group: infinispan.org, kind: Infinispan}
manager: infinispan-operator

let:
  # The CRD of 2.0.6 is right for operator 2.0.6. The sign of a newer one is a resource that gets no status. Where the
  # CRD cannot be seen, it is a generation that climbs as the operator keeps adding a version that is pruned.
  stalled: >-
    ${!has(status.conditions) && (has(schema.properties)
    ? 'security' in schema.?properties.?status.?required.orValue([])
    : !has(spec.version) && metadata.?generation.orValue(1) > 20)}
  given: "${spec.?security.?endpointSecretName.orValue('')}"

# Operator 2.0.6 writes the field itself, and notices a new Secret by its differing from the spec. Its conditions
# start in lower case.
fits:
  - "${!status.?conditions.orValue([]).exists(c, c.type == 'wellFormed') || !has(status.security)}"

outdatedCrd:
  - path: status.security
    when: "${stalled}"
    reason: >-
      the CRD of release 2.0.6 requires status.security and status.conditions[*].message, and prunes spec.version, so
      a later operator can write no status and makes no children; after updating it, set spec.version

status:
  security:
    $when: "${spec.?security.?endpointAuthentication.orValue(true)}"
    endpointSecretName: "${given == '' ? metadata.name + '-generated-secret' : given}"
