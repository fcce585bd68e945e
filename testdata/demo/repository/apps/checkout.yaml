apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: checkout
  labels:
    team: shop
spec:
  source:
    repoURL: ..
    targetRevision: main
    path: checkout
  destination:
    name: in-cluster
    namespace: shop
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
