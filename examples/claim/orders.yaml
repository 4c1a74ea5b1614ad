apiVersion: examples.trueup.dev/v1alpha1
kind: DatabaseClaim
metadata:
  name: orders
  labels:
    team.example.com/owner: checkout
spec:
  size: small
