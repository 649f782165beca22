# A Secret that a Pod uses, in any of the ways it can, cannot be deleted.
apiVersion: lastrites.dev/v1alpha1
kind: DeletionRule
metadata:
  name: secret-in-use
spec:
  target: {apiVersion: v1, kind: Secret}
  dependents:
    - apiVersion: v1
      kind: Pod
      onDelete: Refuse
      matchAny:
        - fields: {".spec.imagePullSecrets[*].name": $(name)}
        - fields: {".spec.containers[*].env[*].valueFrom.secretKeyRef.name": $(name)}
        - fields: {".spec.containers[*].envFrom[*].secretRef.name": $(name)}
        - fields: {".spec.initContainers[*].env[*].valueFrom.secretKeyRef.name": $(name)}
        - fields: {".spec.initContainers[*].envFrom[*].secretRef.name": $(name)}
        - fields: {".spec.ephemeralContainers[*].env[*].valueFrom.secretKeyRef.name": $(name)}
        - fields: {".spec.ephemeralContainers[*].envFrom[*].secretRef.name": $(name)}
        - fields: {".spec.volumes[*].secret.secretName": $(name)}
        - fields: {".spec.volumes[*].projected.sources[*].secret.name": $(name)}
        - fields: {".spec.volumes[*].csi.nodePublishSecretRef.name": $(name)}
        - fields: {".spec.volumes[*].azureFile.secretName": $(name)}
        - fields: {".spec.volumes[*].cephfs.secretRef.name": $(name)}
        - fields: {".spec.volumes[*].cinder.secretRef.name": $(name)}
        - fields: {".spec.volumes[*].flexVolume.secretRef.name": $(name)}
        - fields: {".spec.volumes[*].iscsi.secretRef.name": $(name)}
        - fields: {".spec.volumes[*].rbd.secretRef.name": $(name)}
        - fields: {".spec.volumes[*].scaleIO.secretRef.name": $(name)}
        - fields: {".spec.volumes[*].storageos.secretRef.name": $(name)}
