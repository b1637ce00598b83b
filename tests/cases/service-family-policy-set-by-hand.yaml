about: The server keeps the policy when a write only removes it.
desired:
  apiVersion: v1
  kind: Service
  metadata: {name: shop}
  spec:
    selector: {app: shop}
    ports:
    - {port: 80}
edits:
- manager: kubectl-patch
  type: merge
  patch:
    spec: {ipFamilyPolicy: PreferDualStack}
expect:
  drift: true
  findings:
  - added Service/shop spec.ipFamilyPolicy
  mentions: [ipFamilyPolicy]
  repair: in-place
  after:
  - {jsonpath: '{.spec.ipFamilyPolicy}', equals: SingleStack}
