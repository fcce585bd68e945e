apiVersion: v1
kind: Service
metadata:
  name: storegateway
spec:
  clusterIP: None
  selector:
    app: storegateway
  ports:
    - name: http
      port: 80
      targetPort: http
