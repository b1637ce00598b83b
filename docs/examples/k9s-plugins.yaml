# Keys for k9s, which work on the selected custom resource or on a child of one. Copy this file into the folder
# k9s/plugins of your config folder, or add its entries to the plugins file that `k9s info` names.
#
# The shell keeps the output on the screen. Names reach it only as arguments, so that it never reads them as code.
# k9s gives "-" as the namespace of a cluster-scoped resource, so the shell drops that flag.
plugins:
  drift-show:
    shortCut: Shift-H
    description: Show drift
    scopes: [all]
    command: env
    args:
      - KUBECONFIG=$KUBECONFIG
      - sh
      - -c
      - |
        if [ "$1" = --namespace=- ]; then shift; fi
        kubectl drift show "$@"
        printf '\nPress Enter to return to k9s. '
        read -r _
      - sh
      - --namespace=$NAMESPACE
      - --context=$CONTEXT
      - $RESOURCE_NAME.$RESOURCE_GROUP/$NAME
  drift-show-verbose:
    shortCut: Shift-Y
    description: Show drift in full
    scopes: [all]
    command: env
    args:
      - KUBECONFIG=$KUBECONFIG
      - sh
      - -c
      - |
        if [ "$1" = --namespace=- ]; then shift; fi
        kubectl drift show -v "$@"
        printf '\nPress Enter to return to k9s. '
        read -r _
      - sh
      - --namespace=$NAMESPACE
      - --context=$CONTEXT
      - $RESOURCE_NAME.$RESOURCE_GROUP/$NAME
  drift-fix:
    shortCut: Shift-E
    description: Repair drift
    scopes: [all]
    # A k9s that is read-only leaves this key out. The repair shows its plan and asks, so k9s need not ask first.
    dangerous: true
    confirm: false
    command: env
    args:
      - KUBECONFIG=$KUBECONFIG
      - sh
      - -c
      - |
        if [ "$1" = --namespace=- ]; then shift; fi
        kubectl drift fix "$@"
        printf '\nPress Enter to return to k9s. '
        read -r _
      - sh
      - --namespace=$NAMESPACE
      - --context=$CONTEXT
      - $RESOURCE_NAME.$RESOURCE_GROUP/$NAME
