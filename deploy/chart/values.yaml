# docs/install.md walks through these, and docs/configuration.md describes the settings behind them.

image:
  # Required: where you pushed the image that deploy/Dockerfile builds.
  repository: ""
  # Defaults to the chart's appVersion. A digest takes precedence.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required: the portal's address, as browsers reach it.
publicUrl: ""
clusterName: Kubernetes
logLevel: INFO

oidc:
  # Required.
  issuer: ""
  clientId: allotment

# References to Secrets that you create. Each process gets only those it needs. An empty name means unset.
secrets:
  secretKey: {name: allotment, key: secret-key}
  databaseUrl: {name: allotment, key: database-url}
  redisUrl: {name: allotment, key: redis-url}
  ledgerUrl: {name: "", key: ledger-url}
  oidcClientSecret: {name: allotment, key: oidc-client-secret}
  emailUrl: {name: "", key: email-url}
  noticeWebhookUrl: {name: "", key: notice-webhook-url}
  noticeWebhookSecret: {name: "", key: notice-webhook-secret}

# A ConfigMap of CA certificates that URLs and settings can refer to. Each key is mounted as a file in
# /etc/allotment/trust/.
trustConfigMap: ""

# Any other setting, such as ALLOTMENT_OIDC_GROUPS_PREFIX: "oidc:".
settings: {}
# Extra `env` entries for every process's container.
extraEnv: []

# The next seven values decide what Allotment may do in the cluster. Read docs/security.md before changing them.
clusterRoles: [admin, edit, view]
protectedNamespaceRegex: ""
customRules: false
# The kinds that a tenant-wide quota can count, besides pods, Services, claims and managed objects. The
# watcher may read every object of these kinds in the cluster. Your list replaces this one.
countedKinds:
  - deployments.apps
  - statefulsets.apps
  - daemonsets.apps
  - replicasets.apps
  - replicationcontrollers
  - jobs.batch
  - cronjobs.batch
  - horizontalpodautoscalers.autoscaling
  - poddisruptionbudgets.policy
  - configmaps
  - serviceaccounts
  - ingresses.networking.k8s.io
  - resourceclaims.resource.k8s.io
# Lets a quota count every kind, so the watcher may read every object, Secrets included.
countAnyKind: false
# The kinds that a tenant's `objects` may have. The watcher may read every object of these kinds.
objectKinds:
  - configmaps
  - serviceaccounts
  - roles.rbac.authorization.k8s.io
  - rolebindings.rbac.authorization.k8s.io
  - networkpolicies.networking.k8s.io
  - poddisruptionbudgets.policy
# Existing namespaces whose Secrets and ConfigMaps any tenant's `copies` may name. See docs/copies.md.
sourceNamespaces: []

# Usernames that are checked like anyone else, although RBAC makes them operators. See docs/gitops.md.
deployers: []

# Has cert-manager issue the webhook's certificate, in place of the worker.
certManager:
  enabled: false
  # An issuer that fills in ca.crt. If empty, the chart makes a self-signed one.
  issuerRef: {}

# Routes publicUrl's host to the portal.
ingress:
  enabled: false
  className: ""
  annotations: {}
  tlsSecret: ""

# Lets only these NetworkPolicy peers reach the webhook, and the metrics that name tenants.
networkPolicy:
  enabled: false
  # Such as [{ipBlock: {cidr: 10.0.0.0/28}}].
  apiServer: []
  # Such as [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}].
  prometheus: []

# A PodMonitor with its token, and a PrometheusRule, for the Prometheus Operator.
monitoring:
  enabled: false
  labels: {}
  # A ConfigMap with the Grafana dashboard. It does not need `monitoring.enabled`.
  dashboard:
    enabled: false
    # The label by which Grafana's sidecar finds it.
    labels: {grafana_dashboard: "1"}
    annotations: {}

# Use "::" on an IPv6-only cluster.
bindAddress: 0.0.0.0

# Settings for every pod. A process below can have its own `pod`, which is merged over this one.
pod:
  annotations: {}
  labels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    seccompProfile: {type: RuntimeDefault}

web:
  replicas: 2
  processes: 1
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 512Mi}

worker:
  replicas: 2
  processes: 4
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 1Gi}

# One replica is the leader, and the others stand by.
watcher:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

webhook:
  replicas: 2
  processes: 1
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    # While a certificate is replaced, two sets of processes run.
    limits: {memory: 1Gi}

gateway:
  enabled: false
  # Required when enabled: its address as kubectl reaches it, and a Secret with a certificate for that.
  url: ""
  tlsSecret: ""
  service: {type: ClusterIP, annotations: {}}
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 512Mi}

# A second, stock kube-scheduler, which places the pods of tenants that have a scheduling profile.
scheduler:
  enabled: false
  image:
    repository: registry.k8s.io/kube-scheduler
    # Defaults to the cluster's version, so upgrade the release after you upgrade the cluster.
    tag: ""
    digest: ""
  # One replica is the leader, and the others stand by.
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}

# A Valkey of the chart's own, in place of `secrets.redisUrl`. It stores nothing on disk, and needs no backup.
valkey:
  enabled: false
  # Letters and digits only, such as `openssl rand -hex 32` gives, because it becomes part of a URL.
  password: {name: allotment, key: valkey-password}
  image:
    repository: docker.io/valkey/valkey
    tag: "9.1"
    digest: ""
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}

migrate:
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 512Mi}
