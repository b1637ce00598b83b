# What an operator would make for the Site. A real operator would give it an ownerReference, which needs the Site's uid,
# so this one names its owner in annotations, as operator-sdk does.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: default
  annotations:
    operator-sdk/primary-resource: default/shop
    operator-sdk/primary-resource-type: Site.example.com
spec:
  replicas: 2
  selector: {matchLabels: {site: shop}}
  template:
    metadata: {labels: {site: shop}}
    spec:
      containers: [{name: web, image: "nginx:1.28"}]
