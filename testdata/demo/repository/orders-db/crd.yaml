apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: databaseinstances.data.example.com
spec:
  group: data.example.com
  scope: Namespaced
  names:
    kind: DatabaseInstance
    plural: databaseinstances
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Engine, type: string, jsonPath: .spec.engine}
        - {name: Version, type: string, jsonPath: .spec.version}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                engine:
                  type: string
                version:
                  type: string
                storageGB:
                  type: integer
                replicas:
                  type: integer
                backupRetentionDays:
                  type: integer
