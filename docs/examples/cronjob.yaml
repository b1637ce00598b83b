# The Job fails, and its log holds the report, whenever there is drift.
apiVersion: v1
kind: ServiceAccount
metadata: {name: drift, namespace: drift}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: drift-show}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drift-show}
subjects: [{kind: ServiceAccount, name: drift, namespace: drift}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: drift, namespace: drift}
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 600
      template:
        spec:
          serviceAccountName: drift
          restartPolicy: Never
          securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: drift
              # A release publishes the image as ghcr.io/OWNER/REPOSITORY:vVERSION.
              image: registry.example/kubectl-drift
              args: [show, -A, -o, json, --profile, /profiles]
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts: [{name: profiles, mountPath: /profiles}]
          volumes: [{name: profiles, configMap: {name: drift-profiles}}]
