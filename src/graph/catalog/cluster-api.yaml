apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: cluster-api-cluster}
    spec:
      target: {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster}
      finalizer: cluster.cluster.x-k8s.io
      controller: &controller {name: Cluster API, programs: [capi-controller-manager, cluster-api-controller]}
      forcing: {cost: "its parts are deleted in no order, so machines and networks may be left running"}
      takes:
        - kind: [MachineDeployment, MachineSet, MachinePool, Machine]
          match: {labels: {cluster.x-k8s.io/cluster-name: $(name)}}
          selector: {matchExpressions: [{key: cluster.x-k8s.io/control-plane, operator: DoesNotExist}]}
        - {apiVersion: "*.cluster.x-k8s.io/*", kind: $(.spec.controlPlaneRef.kind), match: {name: $(.spec.controlPlaneRef.name)}}
        - &infrastructure
          apiVersion: "*.cluster.x-k8s.io/*"
          kind: $(.spec.infrastructureRef.kind)
          match: {name: $(.spec.infrastructureRef.name)}
      destroys:
        - what: the workload cluster and all that runs in it
      paused:
        - &annotated {annotation: cluster.x-k8s.io/paused}
        - when: &paused {fields: {.spec.paused: "true"}}
      source: &source
        project: Cluster API
        repository: kubernetes-sigs/cluster-api
        commit: ae7ff047db
        files: [core/reconcilers/cluster/cluster_controller.go, api/core/v1beta2/machine_types.go, util/paused/paused.go]
        checked: Read
      unconfirmed: A managed topology also waits for its BeforeClusterDelete hook, which is not described here.
  - metadata: {name: cluster-api-machine}
    spec:
      target: {apiVersion: cluster.x-k8s.io/v1beta2, kind: Machine}
      finalizer: machine.cluster.x-k8s.io
      controller: *controller
      forcing: {cost: "the machine may keep running, undrained"}
      takes:
        - *infrastructure
        - {apiVersion: "*.cluster.x-k8s.io/*", kind: $(.spec.bootstrap.configRef.kind), match: {name: $(.spec.bootstrap.configRef.name)}}
      paused:
        - *annotated
        - &with-cluster
          via: &cluster {apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, match: {name: $(.metadata.labels.cluster\.x-k8s\.io/cluster-name)}}
          when: *paused
        - &hook
          annotation: pre-drain.delete.hook.machine.cluster.x-k8s.io/*
          reason: a deletion hook has not finished
          remedy: Let the controller that set the hook finish, or remove the annotation.
        - <<: *hook
          annotation: pre-terminate.delete.hook.machine.cluster.x-k8s.io/*
          # The control plane's own hook, which its controller takes off as a matter of course.
          unless: {fields: {".metadata.ownerReferences[*].kind": KubeadmControlPlane}}
      wayOut:
        how: tell Cluster API not to drain the node, nor to wait for its volumes
        cost: the pods on the node are stopped without an eviction, whatever their disruption budgets say
        patch:
          metadata:
            annotations:
              machine.cluster.x-k8s.io/exclude-node-draining: "true"
              machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach: "true"
      note: Cluster API first drains the node in the workload cluster, whose disruption budgets are not seen from here
      source: *source
  - metadata: {name: cluster-api-machine-group}
    spec:
      target: {apiVersion: "*cluster.x-k8s.io/*", kind: [MachineDeployment, MachineSet, MachinePool, KubeadmControlPlane]}
      finalizer:
        - cluster.x-k8s.io/machine*
        - machine*.topology.cluster.x-k8s.io
        - machinepool.cluster.x-k8s.io
        - kubeadm.controlplane.cluster.x-k8s.io
      controller: {name: Cluster API, programs: [capi-controller-manager, cluster-api-controller, kubeadm-control-plane]}
      forcing: {cost: its machines are deleted in no order}
      takes:
        - {apiVersion: cluster.x-k8s.io/v1beta2, kind: [MachineSet, Machine], match: {fields: {".metadata.ownerReferences[*].uid": $(uid)}}}
      paused: [*annotated, *with-cluster]
      source: *source
      unconfirmed: Only the finalizers' names were read, and not the controllers that remove them.
  - metadata: {name: cluster-api-aws-machine}
    spec: &machine
      target: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachine}
      finalizer: awsmachine.infrastructure.cluster.x-k8s.io
      controller: &aws {name: Cluster API's AWS provider, programs: [capa-controller-manager, cluster-api-aws-controller]}
      forcing: {cost: "the instance keeps running, and goes on being billed"}
      needs:
        - *cluster
        - <<: *infrastructure
          via: *cluster
      destroys:
        - {what: the instance, data: false}
      paused: [*annotated, *with-cluster]
      source: &aws-source
        <<: *source
        repository: kubernetes-sigs/cluster-api-provider-aws
        commit: 2cf09d785
        files: [controllers/awsmachine_controller.go, controllers/awscluster_controller.go]
  - metadata: {name: cluster-api-aws-cluster}
    spec: &network
      target: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSCluster}
      finalizer: awscluster.infrastructure.cluster.x-k8s.io
      controller: *aws
      forcing: {cost: the cluster's network and load balancer are left behind}
      destroys:
        - {what: the cluster's network and load balancer, data: false}
      paused: [*annotated, *with-cluster]
      source: *aws-source
      unconfirmed: The version that was read waits for its machines. Older ones do not, so that is not counted on.
  - metadata: {name: cluster-api-other-machines}
    spec:
      <<: *machine
      target: {apiVersion: infrastructure.cluster.x-k8s.io/*, kind: "*Machine"}
      finalizer: "*machine.infrastructure.cluster.x-k8s.io"
      controller: &provider {name: its Cluster API infrastructure provider}
      unconfirmed: Other providers are taken to do as the AWS provider does.
  - metadata: {name: cluster-api-other-clusters}
    spec:
      <<: *network
      target: {apiVersion: infrastructure.cluster.x-k8s.io/*, kind: "*Cluster"}
      finalizer: "*cluster.infrastructure.cluster.x-k8s.io"
      controller: *provider
      unconfirmed: Other providers are taken to do as the AWS provider does.
  - metadata: {name: cluster-api-other-kinds}
    spec:
      target: {apiVersion: "*cluster.x-k8s.io/*", kind: "*"}
      finalizer: "*cluster.x-k8s.io*"
      controller: {name: its Cluster API provider}
      forcing: {cost: whatever its provider made for it is left behind}
      paused: [*annotated, *with-cluster]
      incomplete: true
      source: *source
      unconfirmed: Cluster API asks every provider to honour a pause. What else these finalizers do was not read.
