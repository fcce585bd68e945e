apiVersion: data.example.com/v1
kind: DatabaseInstance
metadata:
  name: orders
spec:
  engine: postgres
  version: "17"
  storageGB: 200
  replicas: 2
