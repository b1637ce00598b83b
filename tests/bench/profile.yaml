apiVersion: kubectl-drift/v1
kind: Profile
name: site
for: {group: example.com, kind: Site}
children:
  - template:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: "${metadata.name}", labels: {app: "${metadata.name}"}}
      spec:
        replicas: "${spec.replicas}"
        selector: {matchLabels: {app: "${metadata.name}"}}
        template:
          metadata: {labels: {app: "${metadata.name}"}}
          spec:
            containers:
              - name: web
                image: "${spec.image}"
                ports: [{containerPort: "${spec.port}"}]
                env: [{name: SITE, value: "${metadata.name}"}]
                resources: {limits: {memory: "${spec.memory}"}}
  - template:
      apiVersion: v1
      kind: Service
      metadata: {name: "${metadata.name}", labels: {app: "${metadata.name}"}}
      spec:
        selector: {app: "${metadata.name}"}
        ports: [{port: 80, targetPort: "${spec.port}"}]
