apiVersion: example.com/v1
kind: Site
metadata: {name: shop}
spec: {image: "web:1", replicas: 2}
