apiVersion: examples.trueup.dev/v1alpha1
kind: TableGroup
metadata:
  name: shop
spec:
  databaseName: shop
  shards:
    - { name: "-80", replicas: 2 }
    - { name: "80-" }
