apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: billing
  labels:
    team: payments
spec:
  source:
    repoURL: ..
    targetRevision: main
    path: billing
  destination:
    name: in-cluster
    namespace: finance
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
