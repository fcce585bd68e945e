apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: storegateway
spec:
  serviceName: storegateway
  replicas: 2
  selector:
    matchLabels:
      app: storegateway
  template:
    metadata:
      labels:
        app: storegateway
      annotations:
        # No container runs in the sandbox: these tell its node how this one behaves.
        sandbox.reconsole.dev/needs-memory: 3Gi
        sandbox.reconsole.dev/log: loading the index headers of 1840 blocks, about 2.9 GiB
    spec:
      containers:
        - name: store
          image: registry.example.com/storegateway:0.39.2
          ports:
            - name: http
              containerPort: 8080
          resources:
            requests:
              cpu: 250m
              memory: 1Gi
            limits:
              memory: 2Gi
          volumeMounts:
            - name: data
              mountPath: /data
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        storageClassName: standard
        resources:
          requests:
            storage: 50Gi
