apiVersion: example.com/v1
kind: Queue
metadata:
  name: orders
  # A real operator would add this itself.
  finalizers: [example.com/drain]
