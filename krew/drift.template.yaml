# krew/package fills in the version, and adds a platform for each archive.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: drift
spec:
  version: @VERSION@
  shortDescription: Show and repair drift under custom resources
  description: |
    Compares the children of each custom resource (its Deployments, Services and
    the like) with what its spec asks for, explains each difference, and repairs
    it once, on the server. It works on operators that it has never seen.
  caveats: |
    For shell completion, link the plugin under the name that kubectl looks for:
      cd "${KREW_ROOT:-$HOME/.krew}/bin"
      ln -s kubectl-drift kubectl_complete-drift
