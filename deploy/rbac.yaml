apiVersion: v1
kind: ServiceAccount
metadata:
  name: reconsole
---
# Apps may hold any kind, roles included. docs/security.md says how to narrow this.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reconsole-runner
rules:
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, clusterroles]
  verbs: [bind, escalate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reconsole-runner
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: reconsole-runner
subjects:
- kind: ServiceAccount
  name: reconsole
  namespace: reconsole
