apiVersion: kubectl-drift/v1
kind: Profile
name: openshift-authentication
description: OpenShift's authentication operator
for: {group: operator.openshift.io, kind: Authentication}

read:
  config: {apiVersion: config.openshift.io/v1, kind: Authentication, name: cluster}
  apiServer: {apiVersion: operator.openshift.io/v1, kind: KubeAPIServer, name: cluster}
  configMaps: {apiVersion: v1, kind: ConfigMap, namespace: openshift-kube-apiserver}
  gates: {apiVersion: config.openshift.io/v1, kind: FeatureGate, name: cluster}
  oauthConfig: {apiVersion: v1, kind: ConfigMap, namespace: openshift-oauth-apiserver, name: auth-config}

let:
  external: "${config.?spec.?type.orValue('') == 'OIDC'}"
  revisions: "${apiServer.?status.?nodeStatuses.orValue([]).map(node, string(node.?currentRevision.orValue(0)))}"
  # What an API server's config says once it checks tokens against the external provider.
  noMetadata: '"oauthMetadataFile":""'
  authConfig: '"authentication-config":["/etc/kubernetes/static-pod-resources/configmaps/auth-config/auth-config.json"]'
  tokenWebhook: '"authentication-token-webhook-config-file":'
  switched: >-
    ${configMaps.filter(m, m.metadata.name.startsWith('config-') && [m.?data[?'config.yaml'].orValue('')]
    .all(text, text.contains(noMetadata) && text.contains(authConfig) && !text.contains(tokenWebhook)))
    .map(m, m.metadata.name)}
  names: "${configMaps.map(m, m.metadata.name)}"
  rolledOut: "${revisions.size() > 0 && revisions.all(r, r != '0' && 'auth-config-' + r in names && 'config-' + r in switched)}"
  # With this feature gate, the OAuth API server is the one that switches, and no kube-apiserver has the provider's config.
  sourced: >-
    ${!revisions.exists(r, 'auth-config-' + r in names)
    && 'auth-config.json' in oauthConfig.?data.orValue({}) && gates.?status.?featureGates.orValue([])
    .exists(set, set.?enabled.orValue([]).exists(gate, gate.name == 'ExternalOIDCExternalClaimsSourcing'))}

# Age proves nothing, since a live writer skips an apply that would change nothing. The type alone is too early: the
# sub-controller runs until the rollout is over.
staleConditions:
  - type: OAuthClientsControllerDegraded
    when: "${external && (rolledOut || sourced)}"
    reason: the cluster has moved to an external OIDC provider, which switched off the controller that wrote it
