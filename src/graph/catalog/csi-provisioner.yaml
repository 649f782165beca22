apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: csi-provisioner-volume}
    spec:
      target: {apiVersion: v1, kind: PersistentVolume}
      finalizer: external-provisioner.volume.kubernetes.io/finalizer
      controller: &controller {name: the CSI provisioner, programs: [csi-provisioner], outside: true}
      forcing: {cost: the disk is left behind}
      needs:
        - apiVersion: v1
          kind: Secret
          if: {fields: {.spec.persistentVolumeReclaimPolicy: Delete}}
          match:
            namespace: $(.metadata.annotations.volume\.kubernetes\.io/provisioner-deletion-secret-namespace)
            name: $(.metadata.annotations.volume\.kubernetes\.io/provisioner-deletion-secret-name)
      source: &source
        project: CSI external-provisioner
        repository: kubernetes-csi/external-provisioner
        commit: 0688604fa
        files: [pkg/controller/controller.go, pkg/controller/clone_controller.go, pkg/controller/snapshot_finalizer_controller.go]
        checked: Read
  - metadata: {name: csi-provisioner-clone-source}
    spec:
      target: {apiVersion: v1, kind: PersistentVolumeClaim}
      finalizer: provisioner.storage.kubernetes.io/cloning-protection
      role: Guard
      controller: *controller
      forcing: {cost: a clone that reads from it may fail}
      waitsFor:
        - &pending
          apiVersion: v1
          kind: PersistentVolumeClaim
          match: {fields: {.spec.dataSource.kind: PersistentVolumeClaim, .spec.dataSource.name: $(name)}}
          when: {fields: {.status.phase: Pending}}
          remedy: Let the copy finish. If the claim's class waits for a first consumer, start a pod that uses it.
      source: *source
  - metadata: {name: csi-provisioner-restore-source}
    spec:
      target: {apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot}
      finalizer: provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection
      role: Guard
      controller: *controller
      forcing: {cost: a restore from it may fail}
      waitsFor:
        - <<: *pending
          match: {fields: {.spec.dataSource.kind: VolumeSnapshot, .spec.dataSource.name: $(name)}}
      source: *source
