apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: payment-service
  labels:
    team: payments
spec:
  source:
    repoURL: ..
    targetRevision: main
    path: payment-service/overlays/prod
  destination:
    name: in-cluster
    namespace: payments
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
