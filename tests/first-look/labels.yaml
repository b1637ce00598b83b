# What has drifted in each file beside this one. The files are made up, and these labels are model-labelled.
ignored-image: {role: ignored, drift: [{type: changed, object: Deployment/shop, field: image}]}
ignored-image-in-one-pool: {role: ignored, drift: [{type: changed, object: Deployment/shop-hot, field: image}]}
ignored-version: {role: ignored, drift: [{type: changed, object: Deployment/shop, field: image}]}
ignored-memory-of-component: {role: ignored, drift: [{type: changed, object: Deployment/shop-index, field: memory}]}
ignored-storage-class: {role: ignored, drift: [{type: changed, object: StatefulSet/shop, field: storageClassName}]}
ignored-count-in-one-of-two:
  role: ignored
  drift: [{type: changed, object: StatefulSet/shop-follower, field: replicas}]
ignored-variable-in-one-pod: {role: ignored, drift: [{type: changed, object: Pod/shop-1, field: env}]}
ignored-tolerations: {role: ignored, drift: [{type: changed, object: Deployment/shop, field: tolerations}]}
ignored-setting: {role: ignored, drift: [{type: changed, object: ConfigMap/shop-config, field: data}]}
ignored-schedule: {role: ignored, drift: [{type: changed, object: CronJob/shop-dump, field: schedule}]}
ignored-ingress-switched-off: {role: ignored, drift: [{type: unexpected, object: Ingress/shop}]}
ignored-removed-field: {role: ignored, drift: [{type: leftover, object: Deployment/shop, field: nodeSelector}]}
ignored-computed-value: {role: ignored, drift: [{type: changed, object: Deployment/shop, field: env}]}
deleted-config-map: {role: deleted, drift: [{type: missing, object: ConfigMap/shop-config}]}
deleted-service-in-status: {role: deleted, drift: [{type: missing, object: Service/shop}]}
deleted-workload: {role: deleted, drift: [{type: missing, object: Deployment/shop-index}]}
deleted-replica-in-status: {role: deleted, drift: [{type: missing, object: StatefulSet/shop-b}]}
deleted-service-of-siblings: {role: deleted, drift: [{type: missing, object: Service/shop}]}
deleted-service-unnamed: {role: deleted, drift: [{type: missing, object: Service/shop}]}
healthy-image-resolved: {role: healthy}
healthy-version-in-repository: {role: healthy}
healthy-disk-count: {role: healthy}
healthy-memory-overhead: {role: healthy}
healthy-section-for-other-pods: {role: healthy}
healthy-shut-down: {role: healthy}
healthy-load-balancer-by-default: {role: healthy}
healthy-service-whatever-the-switch: {role: healthy}
healthy-references-that-dangle: {role: healthy}
healthy-request-not-served: {role: healthy}
healthy-written-since-the-edit: {role: healthy}
healthy-mid-rollout: {role: healthy}
