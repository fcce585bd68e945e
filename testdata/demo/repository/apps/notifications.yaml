apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: notifications
  labels:
    team: shop
spec:
  source:
    repoURL: ..
    targetRevision: main
    path: notifications
  destination:
    name: in-cluster
    namespace: messaging
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
