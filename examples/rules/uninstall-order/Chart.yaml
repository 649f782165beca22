apiVersion: v2
name: queue-operator
description: An operator and its custom resources in one chart, which uninstalls in the right order
version: 0.1.0
