apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: orders-db
  labels:
    team: shop
spec:
  source:
    repoURL: ..
    # Without a targetRevision the folder is read as it is: saving a file is enough.
    path: orders-db
  destination:
    name: in-cluster
    namespace: orders
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
