# docs/install.md walks through these, and docs/configuration.md describes the settings behind them.

image:
  # Required: where you pushed the image that deploy/Dockerfile builds.
  repository: ""
  # The chart's appVersion, if empty. A digest wins over it.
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

# Keys of Secrets that you make. Each process gets only those that it needs. An empty name means none.
secrets:
  secretKey: {name: allotment, key: secret-key}
  databaseUrl: {name: allotment, key: database-url}
  redisUrl: {name: allotment, key: redis-url}
  ledgerUrl: {name: "", key: ledger-url}
  oidcClientSecret: {name: allotment, key: oidc-client-secret}
  emailUrl: {name: "", key: email-url}
  noticeWebhookUrl: {name: "", key: notice-webhook-url}
  noticeWebhookSecret: {name: "", key: notice-webhook-secret}

# A ConfigMap of certificate authorities, for URLs and settings to name. Each key is a file in
# /etc/allotment/trust/.
trustConfigMap: ""

# Any other setting, such as ALLOTMENT_OIDC_GROUPS_PREFIX: "oidc:".
settings: {}
# More of a container's `env`, for every process.
extraEnv: []

# These five decide what Allotment may do in the cluster. Read docs/security.md before changing them.
clusterRoles: [admin, edit, view]
protectedNamespaceRegex: ""
customRules: false
# What a shared quota can count, beside pods, services, claims and the kinds that Allotment stamps. The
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
# Every kind, Secrets included.
countAnyKind: false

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

# Closes the webhook and the metrics to all but these NetworkPolicy peers.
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

# "::" on a cluster with only IPv6.
bindAddress: 0.0.0.0

# For every pod. A process below can have its own `pod`, which is merged over this one.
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

# One leads, and the others stand by.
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

migrate:
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 512Mi}
