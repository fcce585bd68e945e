apiVersion: v1
kind: ConfigMap
metadata:
  name: reconsole.shop
  namespace: shop
  labels:
    reconsole.dev/record: "true"
data:
  format: "1"
  record.json: |
    {
      "lastCancel": {"revision": "2222222", "by": "on-call", "time": "2027-01-05T03:01:00Z"},
      "running": {"revision": "2222222", "by": "ana", "since": "2027-01-05T03:00:00Z", "partial": true},
      "lastAttemptedRevision": "2222222",
      "hooks": {"Job/shop/migrate": "0011223344556677"},
      "tools": {"/srv/deploy/shop": "kustomize"},
      "answers": {"version": "v1.34.3", "group metrics.k8s.io": "absent", "lookup Secret/shop/login": "0123456789abcdef"}
    }
  inventory.json: |
    [{"group": "", "kind": "ConfigMap", "namespace": "shop", "name": "old", "digest": "fedcba9876543210", "retired": true, "doubted": true}]
