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
      "definition": {
        "name": "shop",
        "sources": [
          {
            "repoURL": "https://git.example.com/shop.git",
            "path": "overlays/prod",
            "targetRevision": "main"
          }
        ],
        "destination": {
          "server": "https://kubernetes.default.svc",
          "namespace": "shop"
        },
        "autoSync": true,
        "selfHeal": true,
        "prune": true
      },
      "parent": "reconsole/root",
      "holder": {
        "namespace": "reconsole",
        "lease": "reconsole-aaaaaaaaaabbbbbb",
        "who": "reconsole@runner (pid 1)"
      },
      "borrower": {
        "namespace": "reconsole",
        "lease": "reconsole-ccccccccccdddddd",
        "who": "reconsole@runner (pid 1)"
      },
      "pause": {
        "by": "on-call",
        "reason": "incident",
        "since": "2027-01-05T03:00:00Z",
        "until": "2027-01-05T04:00:00Z"
      },
      "selfHealOff": {
        "by": "on-call",
        "reason": "tuning",
        "since": "2027-01-05T03:00:00Z",
        "until": "2027-01-05T04:00:00Z"
      },
      "objectPauses": [
        {
          "object": {
            "group": "apps",
            "kind": "Deployment",
            "namespace": "shop",
            "name": "web"
          },
          "by": "on-call",
          "reason": "debugging",
          "since": "2027-01-05T03:00:00Z",
          "until": "2027-01-05T04:00:00Z"
        }
      ],
      "ignoreDifferences": [
        {
          "group": "apps",
          "kind": "Deployment",
          "name": "web",
          "jsonPointers": [
            "/spec/replicas"
          ]
        }
      ],
      "serial": 7,
      "acknowledged": 6,
      "cancelled": 3,
      "needsSync": true,
      "request": {
        "id": "R1",
        "by": "on-call",
        "objects": [
          {
            "group": "apps",
            "kind": "Deployment",
            "namespace": "shop",
            "name": "web"
          }
        ],
        "timeout": 1800,
        "effect": "0123456789abcdef",
        "done": true,
        "failure": "the quota is used up",
        "cause": "quota"
      },
      "yieldUntil": "2026-01-05T03:01:00Z",
      "lastAttemptedRevision": "2222222",
      "lastAppliedRevision": "1111111",
      "unfinished": true,
      "installing": true,
      "rollback": {
        "from": "2222222",
        "to": "1111111",
        "by": "on-call"
      },
      "history": [
        {
          "revision": "2222222",
          "author": "developer",
          "message": "Raise the limits",
          "by": "auto-sync",
          "time": "2027-01-05T02:00:00Z",
          "result": "Failed",
          "detail": "the quota is used up"
        }
      ]
    }
  inventory.json: |
    [
      {
        "group": "",
        "kind": "ConfigMap",
        "namespace": "shop",
        "name": "old",
        "digest": "fedcba9876543210",
        "retired": true
      },
      {
        "group": "apps",
        "kind": "Deployment",
        "namespace": "shop",
        "name": "web",
        "digest": "0123456789abcdef"
      }
    ]
