# `helm uninstall` leaves the operator's Deployment, Role and RoleBinding working until its custom resources are gone.
# Pass --wait to make Helm wait too. What rules in a chart cannot do:
# - Hold the ServiceAccount, whose tokens stop working regardless. The chart marks it to be kept, so it stays behind.
# - Help under --cascade=foreground, or when the namespace is deleted: both take the Pods first. Use `lastrites delete`.
# - Cascade for a target that is deleted after the rule. Have the rule deleted last, as with a lower Argo CD sync wave.
# - Delete custom resources that the chart did not make. They hold the operator until someone does.
apiVersion: v2
name: queue-operator
description: An operator and its custom resources in one chart, which uninstalls in the right order
version: 0.1.0
