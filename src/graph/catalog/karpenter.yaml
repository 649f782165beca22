apiVersion: lastrites.dev/v1alpha1
kind: DeletionProfileList
items:
  - metadata: {name: karpenter-node-claim}
    spec:
      target: {apiVersion: karpenter.sh/v1, kind: NodeClaim}
      finalizer: karpenter.sh/termination
      controller: &controller {name: Karpenter, programs: [karpenter]}
      forcing: &forcing {cost: "the machine may keep running, undrained, and goes on being billed"}
      takes:
        - {apiVersion: v1, kind: Node, match: {fields: {.spec.providerID: $(.status.providerID)}}}
      destroys:
        - {what: the cloud instance, data: false}
      source: &source
        project: Karpenter
        repository: kubernetes-sigs/karpenter
        commit: "226646810"
        files:
          - pkg/controllers/node/termination/controller.go
          - pkg/controllers/nodeclaim/lifecycle/controller.go
          - pkg/utils/pod/scheduling.go
        checked: Read
  - metadata: {name: karpenter-node}
    spec:
      target: {apiVersion: v1, kind: Node}
      finalizer: karpenter.sh/termination
      controller: *controller
      forcing: *forcing
      waitsFor:
        - apiVersion: v1
          kind: Pod
          # With a terminationGracePeriod, the drain ends on time whatever the pods and their budgets say.
          via: &unbounded
            apiVersion: karpenter.sh/v1
            kind: NodeClaim
            match: &claim {fields: {.status.providerID: $(.spec.providerID)}}
            when: &no-deadline {fields: {.spec.terminationGracePeriod: ""}}
          match: &on-node {fields: {.spec.nodeName: $(.status.nodeName)}}
          when: {fields: {.metadata.annotations.karpenter\.sh/do-not-disrupt: "true", .status.phase: [Pending, Running]}}
          remedy: Let the pod finish, or remove its annotation karpenter.sh/do-not-disrupt.
      takes:
        - {apiVersion: karpenter.sh/v1, kind: NodeClaim, match: *claim, wait: false}
        - &pods
          apiVersion: v1
          kind: Pod
          via: *unbounded
          match: *on-node
          when: {fields: {.status.phase: [Pending, Running]}}
          unless: {fields: {".metadata.ownerReferences[*].kind": [DaemonSet, Node]}}
          evicts: true
        - <<: *pods
          via: {apiVersion: karpenter.sh/v1, kind: NodeClaim, match: *claim, unless: *no-deadline}
          evicts: false
      source: *source
      unconfirmed: Karpenter spares the pods that tolerate its disruption taint. The pods of DaemonSets stand for those here.
  - metadata: {name: karpenter-ec2-node-class}
    spec:
      target: {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass}
      finalizer: karpenter.k8s.aws/termination
      role: Guard
      controller: *controller
      forcing: {cost: "its NodeClaims lose their class, and its launch templates and instance profiles are left in AWS"}
      waitsFor:
        - {apiVersion: karpenter.sh/v1, kind: NodeClaim, match: {fields: {.spec.nodeClassRef.name: $(name)}}}
      destroys:
        - {what: its launch templates and instance profiles, data: false}
      source:
        <<: *source
        repository: aws/karpenter-provider-aws
        commit: 1d927085d
        files: [pkg/controllers/nodeclass/controller.go]
