apiVersion: demo.example.com/v1alpha1
kind: Greeting
metadata:
  name: welcome
spec:
  message: Welcome
  guests: [Earth, Mars]
