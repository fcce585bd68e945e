apiVersion: v2
name: status-page
version: 1.2.0
