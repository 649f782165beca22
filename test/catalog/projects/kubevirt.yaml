controllers: [virt-operator]
kinds: [kubevirt.io/v1 KubeVirt, kubevirt.io/v1 VirtualMachine]
objects:
  KubeVirt/main: {finalizers: [kubevirt.io/foregroundDeleteKubeVirt]}
  VirtualMachine/desktop:
crdLabels: {VirtualMachine: {app.kubernetes.io/managed-by: virt-operator}}
plans:
  - delete: [KubeVirt/main]
    scoped: true
    deleted: [CustomResourceDefinition/virtualmachines.kubevirt.io, VirtualMachine/desktop]
    dataLoss: {VirtualMachine/desktop: BlockUninstallIfWorkloadsExist}
hang: {stop: true, delete: [KubeVirt/main], code: ControllerScaledDown, culprit: Deployment/virt-operator}
