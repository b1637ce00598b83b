apiVersion: kubectl-drift/v1
kind: Profile
name: site-learned
for: {group: example.com, kind: Site}
learnedFrom: [shop/web]
children:
  - partial: true
    dataKeys: [phrase]
    template: {apiVersion: v1, kind: Secret, metadata: {name: "${metadata.name}"}}
