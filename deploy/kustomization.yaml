apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: reconsole
resources:
- namespace.yaml
- rbac.yaml
- runner.yaml
configMapGenerator:
- name: reconsole-apps
  files:
  - apps.yaml
images:
- name: reconsole
  newName: registry.example.com/reconsole
  newTag: latest
