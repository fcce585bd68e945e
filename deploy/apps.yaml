# The runners' target. Point it at a folder of Applications in your repository; each becomes an app of its own.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: root
spec:
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: main
    path: apps
  destination:
    server: https://kubernetes.default.svc
    namespace: reconsole
  syncPolicy:
    automated:
      selfHeal: true
