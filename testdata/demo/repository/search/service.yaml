apiVersion: v1
kind: Service
metadata:
  name: search
spec:
  clusterIP: None
  selector:
    app: search
  ports:
    - name: http
      port: 80
      targetPort: http
