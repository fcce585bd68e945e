apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: metrics
  labels:
    team: platform
spec:
  source:
    repoURL: ..
    targetRevision: main
    path: metrics
  destination:
    name: in-cluster
    namespace: monitoring
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
