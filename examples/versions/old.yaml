apiVersion: examples.trueup.dev/v1alpha1
kind: Cache
metadata:
  name: sessions
spec:
  size: 256
  clients: 500
