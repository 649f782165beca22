controllers: [external-secrets]
kinds: [external-secrets.io/v1 SecretStore, external-secrets.io/v1 ExternalSecret, external-secrets.io/v1 PushSecret]
objects:
  SecretStore/vault: {finalizers: [secretstore.externalsecrets.io/finalizer]}
  ExternalSecret/pulled: {finalizers: [externalsecrets.external-secrets.io/externalsecret-cleanup], spec: {target: {deletionPolicy: Delete}}}
  Secret/pulled: {owner: ExternalSecret/pulled}
  PushSecret/pushed:
    finalizers: [pushsecret.externalsecrets.io/finalizer]
    spec: {deletionPolicy: Delete, secretStoreRefs: [{kind: SecretStore, name: vault}]}
plans:
  - delete: [SecretStore/vault, ExternalSecret/pulled, PushSecret/pushed]
    deleted: [Secret/pulled]
    dataLoss: {PushSecret/pushed: "deletionPolicy: None"}
hang: {delete: [SecretStore/vault], code: InUse, culprit: PushSecret/pushed}
