apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
images:
  - name: registry.example.com/payment-service
    newTag: 2.14.3
patches:
  - path: capacity.yaml
