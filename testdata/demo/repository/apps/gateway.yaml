apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: gateway
  labels:
    team: platform
spec:
  source:
    repoURL: ..
    targetRevision: main
    path: gateway
  destination:
    name: in-cluster
    namespace: edge
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
