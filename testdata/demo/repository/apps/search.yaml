apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: search
  labels:
    team: shop
spec:
  source:
    repoURL: ..
    targetRevision: main
    path: search
  destination:
    name: in-cluster
    namespace: search
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
