apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: platform
  labels:
    team: platform
spec:
  source:
    repoURL: ..
    targetRevision: main
    path: platform
  destination:
    name: in-cluster
    namespace: platform
  syncPolicy:
    syncOptions:
      - CreateNamespace=true
