about: A person's variable sits inside a container that is not ours to judge.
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
        - {name: app, image: 'example.com/shop:1'}
edits:
- manager: some-injector
  type: strategic
  patch:
    spec:
      template:
        spec:
          containers:
          - {name: proxy, image: 'example.com/proxy:1'}
- manager: kubectl-set
  type: strategic
  patch:
    spec:
      template:
        spec:
          containers:
          - name: proxy
            env:
            - {name: TRACE, value: '1'}
expect:
  drift: true
  findings:
  - added Deployment/shop spec.template.spec.containers[name=proxy].env[name=TRACE]
  mentions: [TRACE]
  repair: in-place
  after:
  - {jsonpath: '{.spec.template.spec.containers[*].name}', equals: proxy app}
  - {jsonpath: '{.spec.template.spec.containers[0].env}', equals: ''}
