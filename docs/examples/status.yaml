# Two made-up Infinispans. One has lost a status field; the other gets no status at all.
apiVersion: infinispan.org/v1
kind: Infinispan
metadata: {name: carts, namespace: grid, generation: 1}
spec: {replicas: 2, version: 15.2.1, security: {endpointSecretName: carts-logins}}
status:
  conditions: [{type: WellFormed, status: "True"}]
---
apiVersion: infinispan.org/v1
kind: Infinispan
metadata: {name: sessions, namespace: grid, generation: 412}
spec: {replicas: 2}
