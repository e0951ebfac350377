# What `./dev fixtures` puts in a release's database. Each field at the top of the spec is used.
apiVersion: allotment.dev/v1
kind: SchedulingProfile
metadata: {name: pack}
spec:
  scoringStrategy:
    type: RequestedToCapacityRatio
    resources: [{name: cpu, weight: 2}]
    requestedToCapacityRatio: {shape: [{utilization: 0, score: 0}, {utilization: 100, score: 10}]}
  hardPodAffinityWeight: 10
  defaultingType: List
  defaultConstraints: [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}]
---
apiVersion: allotment.dev/v1
kind: Plan
metadata: {name: small}
spec:
  description: For one team
  tenant:
    namespaceOptions: {quota: 3}
    environments: {preview: {namespaces: 1}}
    resourceQuotas:
      items: [{hard: {pods: "10", requests.cpu: "8", requests.memory: 16Gi}}]
---
apiVersion: allotment.dev/v1
kind: Team
metadata: {name: crew}
spec: {description: Those on call, members: [alice@example.com]}
---
apiVersion: allotment.dev/v1
kind: Tenant
metadata: {name: energy}
spec:
  monthlyBudget: 500
  resourceQuotas: {items: [{hard: {pods: "50"}}]}
---
apiVersion: allotment.dev/v1
kind: Tenant
metadata: {name: oil}
spec:
  parent: energy
  resourceQuotas: {guaranteed: {pods: "5"}}
  environments:
    prod: {protected: true, rules: {podSecurity: {level: restricted}}}
    preview:
      default: true
      namespaces: 2
      hard: {pods: "4"}
      creators: [{kind: Group, name: pipelines}]
      expiresAfter: 72h
      awake: {days: [Mon, Fri], from: "07:00", to: "20:00", timeZone: Europe/Berlin}
  copies: [{kind: Secret, name: pull, from: oil-dev, imagePullSecret: true}]
  objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: deployer}}]
  plan: small
  owners: [{kind: Team, name: crew}]
  members: [{kind: Group, name: oil-devs, role: edit, namespaces: [oil-dev]}]
---
apiVersion: allotment.dev/v1
kind: Tenant
metadata: {name: gas}
spec:
  owners:
    - {kind: User, name: bob@example.com}
    - {kind: ServiceAccount, name: "system:serviceaccount:deployers:gas", clusterRoles: [edit]}
  additionalRoleBindings: [{clusterRoleName: view, subjects: [{kind: Group, name: support}]}]
  namespaceOptions:
    quota: 5
    caps: {gas-dev: {hard: {pods: "2"}}}
    additionalMetadata: {labels: {cost-centre: "7"}, annotations: {contact: Zoë}}
    forbiddenLabels: {denied: [tier]}
    forbiddenAnnotations: {deniedRegex: ^billing/}
    requiredMetadata: {labels: {env: ^(dev|prod)$}}
  forceTenantPrefix: true
  keepCapsuleLabel: true
  cordoned: true
  preventDeletion: true
  backup: false
  resourceQuotas:
    scope: Namespace
    items: [{hard: {pods: "20", count/deployments.apps: "5"}}, {hard: {pods: "2"}, scopes: [BestEffort]}]
  limitRanges:
    items: [{limits: [{type: Container, defaultRequest: {cpu: 100m}}]}]
  networkPolicies:
    items: [{podSelector: {}, policyTypes: [Ingress]}]
  containerRegistries: {allowed: [registry.example.com], allowedRegex: '^.*\.example\.com$'}
  imagePullPolicies: [Always]
  priorityClasses: {allowed: [low], default: low}
  runtimeClasses: {matchLabels: {sandboxed: "true"}}
  storageClasses: {matchExpressions: [{key: tier, operator: In, values: [cheap]}]}
  ingressOptions:
    allowedClasses: {default: nginx}
    allowedHostnames: {allowed: ["*.gas.example.com"]}
    allowWildcardHostnames: true
    hostnameCollisionScope: Cluster
  gatewayOptions: {allowedClasses: {allowed: [shared]}}
  serviceOptions:
    allowedServices: {nodePort: false, loadBalancer: false, externalName: false}
    externalIPs: {allowed: [192.0.2.0/24]}
    forbiddenLabels: {denied: [public]}
    forbiddenAnnotations: {denied: [public]}
    additionalMetadata: {labels: {cost-centre: "7"}}
  podOptions: {additionalMetadata: {labels: {cost-centre: "7"}}}
  podSecurity: {level: baseline, requireNonRoot: true, forbidPrivilegeEscalation: true, forbidAddedCapabilities: true}
  nodeSelector: {pool: gas}
  scheduling:
    schedulerName: packer
    tolerations: [{key: pool, operator: Equal, value: gas, effect: NoSchedule}]
    nodeLabels: {present: [ssd], absent: [gpu], preferPresent: [cheap], preferAbsent: [old]}
    topologySpread: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}]
  customRules:
    - {name: owned, resources: [pods], expression: has(object.metadata.labels), message: needs a label}
  ruleModes: {containerRegistries: Warn}
  exceptions: [{rule: podSecurity, namespace: gas-dev, reason: an old image, until: "2099-01-01T00:00:00Z"}]
