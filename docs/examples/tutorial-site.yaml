apiVersion: example.com/v1
kind: Site
metadata: {name: shop, namespace: default}
spec: {image: "nginx:1.28", replicas: 2}
