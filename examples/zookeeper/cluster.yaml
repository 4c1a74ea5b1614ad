apiVersion: examples.trueup.dev/v1alpha1
kind: ZookeeperCluster
metadata:
  name: simple
spec:
  image: zookeeper:3.9
  groups:
    - { name: primary, replicas: 2 }
    - { name: secondary, replicas: 1, myidOffset: 10 }
