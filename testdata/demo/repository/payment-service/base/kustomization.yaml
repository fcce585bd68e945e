apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
configMapGenerator:
  - name: payment-service
    literals:
      - CURRENCY=EUR
      - PROVIDER_TIMEOUT=5s
