apiVersion: apps/v1
kind: Deployment
metadata:
  name: reconsole
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: reconsole
  template:
    metadata:
      labels:
        app.kubernetes.io/name: reconsole
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      serviceAccountName: reconsole
      # No user or group is named, since OpenShift refuses those that it has not assigned.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: reconsole
      containers:
      - name: reconsole
        image: reconsole
        args: [run, /etc/reconsole/apps.yaml, "--listen=:8080", --log-format=json]
        envFrom:
        - secretRef:
            name: reconsole-env
            optional: true
        ports:
        - name: http
          containerPort: 8080
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          periodSeconds: 5
          timeoutSeconds: 5
        # Five minutes: a hung pass is first cancelled and started again inside the process.
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          periodSeconds: 30
          timeoutSeconds: 10
          failureThreshold: 10
        resources:
          requests: {cpu: 100m, memory: 256Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - {name: apps, mountPath: /etc/reconsole/apps.yaml, subPath: apps.yaml, readOnly: true}
        - {name: home, mountPath: /home/reconsole, readOnly: true}
        - {name: ssh, mountPath: /home/reconsole/.ssh, readOnly: true}
        - {name: cache, mountPath: /cache}
      volumes:
      - name: apps
        configMap:
          name: reconsole-apps
      - name: home
        secret:
          secretName: reconsole-home
          optional: true
          defaultMode: 292 # 0444: root owns the files, and the Pod has only this container
      - name: ssh
        secret:
          secretName: reconsole-ssh
          optional: true
          defaultMode: 292
      - name: cache
        emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: reconsole
  labels:
    app.kubernetes.io/name: reconsole
spec:
  selector:
    app.kubernetes.io/name: reconsole
  ports:
  - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: reconsole
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: reconsole
