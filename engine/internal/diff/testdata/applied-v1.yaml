# Version 1 of reconsole.dev/applied. Objects in users' clusters carry it, so never change this file.
# The source set all three keys to "one"; the last apply left "kept" as it was live.
apiVersion: v1
kind: ConfigMap
metadata:
  name: sample
  namespace: prod
  annotations:
    reconsole.dev/record: prod/reconsole.shop
    reconsole.dev/applied: "1:OMr1jLH9/HeO6bD9iHuslu9F8x435z5W"
  managedFields:
  - manager: reconsole
    operation: Apply
    apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1: {f:metadata: {f:annotations: {f:reconsole.dev/record: {}, f:reconsole.dev/applied: {}}}}
  - manager: kubectl-edit
    operation: Update
    apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1: {f:data: {f:applied: {}, f:kept: {}, f:replaced: {}}}
data: {applied: edited, kept: edited, replaced: edited}
