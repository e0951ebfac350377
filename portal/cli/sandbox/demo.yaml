groups:
  gas-devs: Gas developers
  solar-leads: Solar team leads
prices:
  currency: EUR
  hourly: {requests.cpu: "0.04", requests.memory: "0.005", requests.storage: "0.00015", services.loadbalancers: "0.025"}
profiles:
  - name: pack
    spec: {scoringStrategy: {type: MostAllocated, resources: [{name: cpu, weight: 2}, {name: memory, weight: 1}]}}
  - name: spread
    spec:
      defaultingType: List
      defaultConstraints: [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}]
plans:
  - name: small
    description: A first service, or an experiment
    ceiling: {namespaces: 4, pods: 30, requests.cpu: 6, requests.memory: 12Gi}
    spec:
      namespaceOptions: {quota: 3}
      resourceQuotas: {items: [{hard: {pods: 20, requests.cpu: 4, requests.memory: 8Gi}}]}
      limitRanges: &defaults
        items: [{limits: [{type: Container, defaultRequest: {cpu: 100m, memory: 128Mi}}]}]
  - name: medium
    description: A team with production traffic
    ceiling: {pods: 80, requests.cpu: 20, requests.memory: 96Gi}
    spec:
      namespaceOptions: {quota: 6}
      forceTenantPrefix: true
      resourceQuotas: {items: [{hard: {pods: 40, requests.cpu: 16, requests.memory: 64Gi}}]}
      limitRanges: *defaults
  - name: hardened
    description: Regulated workloads
    spec:
      namespaceOptions: {quota: 3}
      forceTenantPrefix: true
      resourceQuotas:
        items:
          - hard: {pods: 20, requests.cpu: 8, requests.memory: 16Gi}
          - hard: {requests.ephemeral-storage: 50Gi, persistentvolumeclaims: 10, configmaps: 50}
          - hard: {services: 10, services.nodeports: 0, services.loadbalancers: 0}
          - hard: {replicationcontrollers: 0, resourcequotas: 15}
      limitRanges: *defaults
      imagePullPolicies: [Always]
      networkPolicies: {items: [{ingress: [{from: [{podSelector: {}}]}]}]}
      containerRegistries: {allowed: [registry.example.com]}
      storageClasses: {default: encrypted, allowed: [encrypted-archive]}
      ingressOptions: {allowedClasses: {default: internal}, hostnameCollisionScope: Cluster}
      serviceOptions: {allowedServices: {nodePort: false, loadBalancer: false}}
      podSecurity: {level: baseline, requireNonRoot: true, forbidPrivilegeEscalation: true, forbidAddedCapabilities: true}
teams:
  - name: marine
    description: Runs hydro and tidal
    members: [bob@example.com, farah@example.com, gus@example.com]
tenants:
  # A department. Its children's limits add up to more than its own, so they borrow what is idle.
  renewables:
    owners: [{kind: User, name: carol@example.com}]
    namespaceOptions: {quota: 10}
    resourceQuotas: {items: [{hard: {pods: 70, requests.cpu: 24, requests.memory: 72Gi}}]}
    monthlyBudget: 800
  gas:
    monthlyBudget: 200
    owners: [{kind: User, name: bob@example.com}]
    members:
      - {kind: Group, name: gas-devs, role: edit, environments: [staging, preview]}
      - {kind: Group, name: gas-devs, role: view, environments: [prod]}
    # None has `awake`, or the demo would differ by the time of day.
    environments:
      prod: {protected: true, rules: {containerRegistries: {allowed: [registry.example.com]}}}
      staging: {default: true}
      preview: {namespaces: 2, hard: {pods: 6}, expiresAfter: 7d}
    copies: [{kind: Secret, name: registry, from: platform-shared, imagePullSecret: true}]
    objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: deployer}}]
    namespaceOptions:
      quota: 5
      caps: {gas-staging: {hard: {requests.cpu: 2}}}
    forceTenantPrefix: true
    resourceQuotas:
      items:
        - hard: {pods: 30, requests.cpu: 8, requests.memory: 24Gi}
        - hard: {services.loadbalancers: 2, requests.storage: 200Gi}
    limitRanges: *defaults
    networkPolicies:
      items: [{ingress: [{from: [{namespaceSelector: {matchLabels: {allotment.dev/tenant: gas}}}]}]}]
  solar:
    parent: renewables
    plan: medium
    resourceQuotas: {guaranteed: {requests.cpu: 12}}
    owners: [{kind: Group, name: solar-leads}]
    members: [{kind: Group, name: solar-devs, role: edit}, {kind: Group, name: finance, role: view}]
    preventDeletion: true
    monthlyBudget: 500
  wind:
    parent: renewables
    plan: small
    resourceQuotas: {guaranteed: {requests.cpu: 3}}
    owners: [{kind: User, name: hana@example.com}]
  hydro:
    plan: hardened
    ingressOptions: {allowedHostnames: {allowed: ["*.hydro.example.com"]}}
    owners: [{kind: Team, name: marine}]
  tidal:
    parent: renewables
    plan: small
    owners: [{kind: Team, name: marine}]
    members: [{kind: User, name: dave@example.com, role: view}]
    namespaceOptions: {quota: 2}
# The source of gas's copy.
secrets:
  - metadata: {name: registry, namespace: platform-shared}
    type: kubernetes.io/dockerconfigjson
    stringData: {.dockerconfigjson: '{"auths": {}}'}
# One Deployment in each namespace. The last two are in no tenant, for trying out adoption.
workloads:
  - {tenant: gas, by: bob, namespace: gas-prod, environment: prod, name: pipeline-api, replicas: 8, cpu: 500m, memory: 1Gi}
  - {tenant: gas, by: bob, namespace: gas-staging, name: pipeline-api, replicas: 3, cpu: 250m, memory: 512Mi}
  - {tenant: gas, by: bob, namespace: gas-pr-42, environment: preview, name: pipeline-api, replicas: 2, cpu: 100m, memory: 256Mi}
  - {tenant: solar, by: farah, namespace: solar-prod, name: forecast, replicas: 12, cpu: "1", memory: 2Gi}
  - {tenant: solar, by: farah, namespace: solar-batch, name: backfill, replicas: 5, cpu: 500m, memory: 2Gi}
  - {tenant: wind, by: hana, namespace: wind-prod, name: telemetry, replicas: 7, cpu: 250m, memory: 1Gi}
  - {tenant: hydro, by: gus, namespace: hydro-prod, name: turbines, replicas: 9, cpu: 250m, memory: 512Mi}
  - {tenant: tidal, by: gus, namespace: tidal-research, name: wave-model, replicas: 5, cpu: "1", memory: 1Gi}
  - {namespace: legacy-billing, name: invoices, replicas: 2, cpu: 250m, memory: 512Mi}
  - {namespace: legacy-reports, name: exporter, replicas: 1, cpu: 100m, memory: 256Mi}
requests:
  - {tenant: wind, by: hana, limits: {pods: 25}, reason: A second site starts reporting next week.}
  - {tenant: solar, by: farah, limits: {requests.cpu: 24}, reason: The backfill needs eight more cores until May.}
  - tenant: tidal
    by: gus
    limits: {requests.cpu: 12, requests.memory: 24Gi}
    reason: We are moving the wave model to a finer grid.
