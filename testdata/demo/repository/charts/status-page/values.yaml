replicas: 1
image: registry.example.com/status-page:5.1.0
banner: All systems are working.
