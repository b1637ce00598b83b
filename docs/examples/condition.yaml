# A made-up Site, one of whose controllers was switched off at generation 3.
apiVersion: example.com/v1
kind: Site
metadata:
  name: shop
  namespace: web
  generation: 7
  managedFields:
    - manager: cache-controller
      operation: Apply
      subresource: status
      fieldsV1: {"f:status": {"f:conditions": {'k:{"type":"CacheDegraded"}': {".": {}, "f:type": {}, "f:status": {}}}}}
    - manager: operator
      operation: Apply
      subresource: status
      fieldsV1: {"f:status": {"f:conditions": {'k:{"type":"Ready"}': {".": {}, "f:type": {}, "f:status": {}}}}}
spec: {image: "web:1"}
status:
  conditions:
    - {type: CacheDegraded, status: "True", observedGeneration: 3}
    - {type: Ready, status: "True", observedGeneration: 7}
