apiVersion: v1
kind: Namespace
metadata:
  name: team-a
  annotations:
    examples.trueup.dev/accept-mirrors-from: default
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-b
  annotations:
    examples.trueup.dev/accept-mirrors-from: default, platform
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ca-bundle
  namespace: default
data:
  ca.crt: Your certificates go here.
---
apiVersion: examples.trueup.dev/v1alpha1
kind: Mirror
metadata:
  name: ca-bundle
  namespace: default
spec:
  source: { kind: ConfigMap, name: ca-bundle }
  namespaces: [team-a, team-b]
