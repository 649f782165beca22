apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: csi-attacher-volume}
    spec:
      target: {apiVersion: v1, kind: PersistentVolume}
      finalizer: external-attacher/*
      controller: &controller {name: the CSI attacher, programs: [csi-attacher], outside: true}
      forcing: &forcing {cost: the disk may stay attached to its node}
      # It waits for the VolumeAttachments, which Kubernetes itself deletes. See sources/volume-attachments.ts.
      source: &source
        project: CSI external-attacher
        repository: kubernetes-csi/external-attacher
        commit: e6106024
        files: [pkg/controller/csi_handler.go, pkg/controller/util.go]
        checked: Read
  - metadata: {name: csi-attacher-attachment}
    spec:
      target: {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment}
      finalizer: external-attacher/*
      controller: *controller
      forcing: *forcing
      needs:
        - &volume {apiVersion: v1, kind: PersistentVolume, match: {name: $(.spec.source.persistentVolumeName)}}
        - apiVersion: v1
          kind: Secret
          via: *volume
          match: {namespace: $(.spec.csi.controllerPublishSecretRef.namespace), name: $(.spec.csi.controllerPublishSecretRef.name)}
      source: *source
