# Inferred by kubectl drift learn. One resource cannot show which of the values that are written out
# here depend on the spec.
apiVersion: kubectl-drift/v1
kind: Profile
name: queue-learned
for: {group: example.com, kind: Queue}
manager: queue-operator
writes: update
# With this key, a value that may have been inferred wrongly is not reported as drift. Once you have
# checked the profile, put `exact: false` in its place.
learnedFrom: [shop/orders]
# No child was seen to take these fields. Each has a fingerprint of the values that it had, and with
# any other value a resource is unverified.
untied: {spec.owner: ['08d74c1d']}
children:
  - partial: true
    template:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: "${metadata.name}"}
      spec:
        replicas: "${spec.?size}"
        selector: {matchLabels: {queue: "${metadata.name}"}}
        template:
          metadata: {labels: {queue: "${metadata.name}"}}
          spec:
            containers:
              - name: broker
                image: "registry.example/broker:${spec.?version}"
                args: ["--log-level=${spec.?logLevel}"]
                env:
                  - name: HEAP_BYTES
                    # not value: it may be computed from the spec
                resources: {limits: {memory: "${spec.?memory}"}}
  - template:
      apiVersion: v1
      kind: Service
      metadata: {name: "${metadata.name}-client"}
      spec: {ports: [{port: "${spec.?port.orValue(5672)}"}], selector: {queue: "${metadata.name}"}}
