apiVersion: examples.trueup.dev/v1alpha1
kind: ZookeeperZnode
metadata:
  name: orders
spec:
  clusterRef: { name: simple }
