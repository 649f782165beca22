controllers: [cert-manager-controller]
kinds: [cert-manager.io/v1 Certificate, acme.cert-manager.io/v1 Challenge]
objects:
  Secret/web-tls:
  Certificate/web: {spec: {secretName: web-tls}}
  Challenge/web-1: {finalizers: [acme.cert-manager.io/finalizer], owner: Certificate/web}
plans:
  - {delete: [Certificate/web], deleted: [Challenge/web-1], kept: {Secret/web-tls: no longer renews}}
hang: {stop: true, delete: [Challenge/web-1], code: ControllerScaledDown, culprit: Deployment/cert-manager-controller}
