apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: kubevirt-installation}
    spec:
      target: {apiVersion: kubevirt.io/v1, kind: KubeVirt}
      finalizer: [kubevirt.io/foregroundDeleteKubeVirt, foregroundDeleteKubeVirt]
      controller: {name: KubeVirt's operator, programs: [virt-operator]}
      forcing: {cost: "KubeVirt's CRDs, webhooks and APIServices are left behind, with no operator"}
      takes:
        - apiVersion: apiextensions.k8s.io/v1
          kind: CustomResourceDefinition
          selector: &installed {matchExpressions: [{key: app.kubernetes.io/managed-by, operator: In, values: [virt-operator, kubevirt-operator]}]}
        - apiVersion: "*"
          kind: [APIService, ClusterRole, ClusterRoleBinding, DaemonSet, Deployment, MutatingWebhookConfiguration, ValidatingWebhookConfiguration]
          selector: *installed
      keep: "set `spec.uninstallStrategy: BlockUninstallIfWorkloadsExist`, which refuses the delete while virtual machines exist"
      source: &source
        project: KubeVirt
        repository: kubevirt/kubevirt
        commit: d923fdb815
        files:
          - pkg/virt-operator/resource/apply/delete.go
          - pkg/virt-operator/webhooks/webhook.go
          - pkg/virt-controller/watch/vmi/lifecycle.go
          - staging/src/kubevirt.io/api/core/v1/types.go
        checked: Read
  - metadata: {name: kubevirt-instance}
    spec:
      target: {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance}
      finalizer: [kubevirt.io/foregroundDeleteVirtualMachine, foregroundDeleteVirtualMachine]
      controller: &controller {name: KubeVirt, programs: [virt-controller]}
      forcing: {cost: the virtual machine may be stopped without a clean shutdown}
      takes:
        - {apiVersion: v1, kind: Pod, match: {labels: {kubevirt.io/created-by: $(uid)}}}
      source: *source
      unconfirmed: The finalizer's names and the pods' label were read, and not the code that deletes the pods.
  - metadata: {name: kubevirt-machine}
    spec:
      target: {apiVersion: kubevirt.io/v1, kind: [VirtualMachine, VirtualMachineInstance]}
      finalizer: kubevirt.io/virtualMachineControllerFinalize
      role: Record
      controller: *controller
      forcing: {cost: the VirtualMachine may miss how its instance ended}
      source: *source
      unconfirmed: Only the finalizer's name was read.
