apiVersion: kubectl-drift/v1
kind: Profile
name: site
for: {group: example.com, kind: Site}
manager: operator

let:
  labels: {site: "${metadata.name}"}
  port: "${spec.?port.orValue(80)}"

children:
  - template:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: "${metadata.name}"}
      data:
        site.conf: |
          listen ${port}
          root /srv/www
          index index.html
          gzip on
          keepalive 65
          workers ${spec.?workers.orValue(2)}
          log /dev/stdout

  - template:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: "${metadata.name}"}
      spec:
        replicas: "${spec.?replicas}"
        selector: {matchLabels: "${labels}"}
        template:
          metadata: {labels: "${labels}"}
          spec:
            containers:
              - name: web
                image: "${spec.image}"
                env:
                  - {$when: "${spec.?debug}", name: LOG_LEVEL, value: debug}

  - template:
      apiVersion: v1
      kind: Service
      metadata: {name: "${metadata.name}"}
      spec:
        selector: "${labels}"
        ports: [{port: "${port}"}]
