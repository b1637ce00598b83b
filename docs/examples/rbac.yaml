# The least rights for Sites whose profile gives a Deployment, a Service and a ConfigMap. Put your own kinds in their
# place. With a RoleBinding in place of a ClusterRoleBinding, a role holds in one namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: drift-show}
rules:
  - {apiGroups: [example.com], resources: [sites], verbs: [get, list]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list]}
  - {apiGroups: [""], resources: [services, configmaps], verbs: [get, list]}
  # To tell an autoscaler's replicas from drift, and to find stale pods and outdated claims.
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
  - {apiGroups: [""], resources: [pods, persistentvolumeclaims], verbs: [list]}
---
# Bind this together with drift-show, for fix, undo and show --verify.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: drift-fix}
rules:
  - {apiGroups: [apps], resources: [deployments], verbs: [create, patch]}
  - {apiGroups: [""], resources: [services, configmaps], verbs: [create, patch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  # OpenShift asks this of whoever creates a child with blockOwnerDeletion.
  - {apiGroups: [example.com], resources: [sites/finalizers], verbs: [update]}
