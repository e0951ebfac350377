# Passes every check of `allotment check-isolation hardened`.
apiVersion: allotment.dev/v1
kind: Tenant
metadata:
  name: hardened
spec:
  owners: [{kind: User, name: alice@example.com}]
  namespaceOptions: {quota: 3}
  forceTenantPrefix: true
  podSecurity:
    level: baseline
    requireNonRoot: true
    forbidPrivilegeEscalation: true
    forbidAddedCapabilities: true
  imagePullPolicies: [Always]
  serviceOptions:
    allowedServices: {nodePort: false}
    externalIPs: {allowed: []}
  resourceQuotas:
    items:
      - hard:
          requests.cpu: 8
          requests.memory: 16Gi
          requests.ephemeral-storage: 50Gi
          requests.storage: 200Gi
          pods: 40
          services: 20
          services.nodeports: 0
          services.loadbalancers: 0
          replicationcontrollers: 0
          resourcequotas: 6
          secrets: 100  # needs `secrets` in the chart's countedKinds
          configmaps: 100
          persistentvolumeclaims: 20
  limitRanges:
    items:
      - limits:
          - type: Container
            defaultRequest: {cpu: 100m, memory: 128Mi, ephemeral-storage: 256Mi}
  networkPolicies:
    items:
      - ingress: [{from: [{namespaceSelector: {matchLabels: {allotment.dev/tenant: hardened}}}]}]
