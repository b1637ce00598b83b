about: Every desired word is still there, but another program runs.
desired:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: shop}
  spec:
    selector:
      matchLabels: {app: shop}
    template:
      metadata:
        labels: {app: shop}
      spec:
        containers:
        - name: app
          image: example.com/shop:1
          command: [app, serve]
edits:
- manager: some-controller
  type: strategic
  patch:
    spec:
      template:
        spec:
          containers:
          - name: app
            command: [sleep, app, serve]
expect:
  drift: true
  findings:
  - changed Deployment/shop spec.template.spec.containers[name=app].command
  mentions: [command]
  repair: in-place
  after:
  - {jsonpath: '{.spec.template.spec.containers[0].command[*]}', equals: app serve}
