# Made by `./dev chart` from worker/install/. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tenants.allotment.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: allotment.dev
  scope: Cluster
  names:
    kind: Tenant
    plural: tenants
    singular: tenant
    shortNames:
    - tnt
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
        description: 'A team''s share of the cluster: its people, namespaces and limits.'
        properties:
          spec:
            description: A tenant's spec. On a plan, maps, quotas and copies merge by key, lists replace, and null clears.
            type: object
            properties:
              parent:
                type: string
                description: Another tenant, whose limits also cover this one and whose rules also bind it.
                nullable: true
              owners:
                description: Who may create, edit and delete the tenant's namespaces.
                type: array
                items:
                  type: object
                  properties:
                    kind:
                      description: 'What the name refers to. One of: User, Group, ServiceAccount, Team.'
                      type: string
                      nullable: true
                    name:
                      description: The name that the API server sees. A service account's is system:serviceaccount:<namespace>:<name>.
                      type: string
                      nullable: true
                    clusterRoles:
                      description: ClusterRoles that the owner holds in each of the tenant's namespaces. The default is admin.
                      type: array
                      items:
                        type: string
                      nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
              members:
                description: Who else may work in the tenant's namespaces. Owners may edit this list.
                type: array
                items:
                  type: object
                  properties:
                    kind:
                      description: 'What the name refers to. One of: User, Group, ServiceAccount, Team.'
                      type: string
                      nullable: true
                    name:
                      description: The name that the API server sees. A service account's is system:serviceaccount:<namespace>:<name>.
                      type: string
                      nullable: true
                    role:
                      description: 'The ClusterRole that the member holds. One of: admin, edit, view.'
                      type: string
                      nullable: true
                    namespaces:
                      type: array
                      description: Where the member holds the role. The default is all of the tenant's namespaces.
                      items:
                        type: string
                      nullable: true
                    environments:
                      type: array
                      description: The environments in whose namespaces the member holds the role, in place of `namespaces`.
                      items:
                        type: string
                      nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
              additionalRoleBindings:
                description: Further RoleBindings, which Allotment keeps in each namespace.
                type: array
                items:
                  type: object
                  properties:
                    clusterRoleName:
                      description: The ClusterRole to bind in each of the tenant's namespaces.
                      type: string
                      nullable: true
                    subjects:
                      description: Who holds the role.
                      type: array
                      items:
                        description: A subject that may also be written as in a RoleBinding.
                        type: object
                        properties:
                          kind:
                            description: 'What the name refers to. One of: User, Group, ServiceAccount, Team.'
                            type: string
                            nullable: true
                          name:
                            description: The name that the API server sees. A service account's is system:serviceaccount:<namespace>:<name>.
                            type: string
                            nullable: true
                          namespace:
                            type: string
                            description: The namespace of a service account that is given by its short name.
                            nullable: true
                          apiGroup:
                            description: 'Ignored. It is accepted so that a RoleBinding''s subject can be pasted in. One of: rbac.authorization.k8s.io.'
                            type: string
                            nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    environments:
                      type: array
                      description: The environments in whose namespaces the role is bound. The default is all namespaces.
                      items:
                        type: string
                      nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
              namespaceOptions:
                type: object
                description: The limit on namespaces, their caps, and the rules on their labels and annotations.
                properties:
                  additionalMetadata:
                    type: object
                    description: Labels and annotations kept on each namespace.
                    properties:
                      labels:
                        description: Labels to keep on the object.
                        type: object
                        additionalProperties:
                          type: string
                          nullable: true
                        nullable: true
                      annotations:
                        description: Annotations to keep on the object.
                        type: object
                        additionalProperties:
                          type: string
                          nullable: true
                        nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  forbiddenLabels:
                    type: object
                    description: Namespace labels that owners may not touch.
                    properties:
                      denied:
                        description: Keys that may not be added, changed or removed.
                        type: array
                        items:
                          type: string
                        nullable: true
                      deniedRegex:
                        description: An RE2 regex that denies further keys. It may match any part of a key.
                        type: string
                        nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  forbiddenAnnotations:
                    type: object
                    description: Namespace annotations that owners may not touch.
                    properties:
                      denied:
                        description: Keys that may not be added, changed or removed.
                        type: array
                        items:
                          type: string
                        nullable: true
                      deniedRegex:
                        description: An RE2 regex that denies further keys. It may match any part of a key.
                        type: string
                        nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  requiredMetadata:
                    type: object
                    description: Labels and annotations that each new namespace must have.
                    properties:
                      labels:
                        description: Labels that a namespace must have, each with an RE2 regex that must match its whole value.
                        type: object
                        additionalProperties:
                          type: string
                          nullable: true
                        nullable: true
                      annotations:
                        description: Annotations that a namespace must have, each with such a regex.
                        type: object
                        additionalProperties:
                          type: string
                          nullable: true
                        nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  quota:
                    type: integer
                    description: The most namespaces that the tenant may have.
                    nullable: true
                  caps:
                    description: Limits for single namespaces, by name, at or below the tenant's. Owners may edit these.
                    type: object
                    additionalProperties:
                      type: object
                      properties:
                        hard:
                          description: The most that this namespace may use of each resource.
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                          nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    nullable: true
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              forceTenantPrefix:
                description: Whether a namespace's name must be the tenant's, or start with it and a dash.
                type: boolean
                nullable: true
              cordoned:
                description: 'Whether the tenant is frozen: its people and service accounts can change nothing.'
                type: boolean
                nullable: true
              preventDeletion:
                description: Whether deleting the tenant is refused.
                type: boolean
                nullable: true
              keepCapsuleLabel:
                description: Whether each namespace has the label capsule.clastix.io/tenant, for NetworkPolicies that select it.
                type: boolean
                nullable: true
              resourceQuotas:
                type: object
                description: Limits on what the tenant's namespaces use.
                properties:
                  scope:
                    description: 'With Tenant, the default, all namespaces share each limit. With Namespace, each gets all of it. One of: Tenant, Namespace.'
                    type: string
                    nullable: true
                  items:
                    description: The limits, each written as the spec of a native ResourceQuota.
                    type: array
                    items:
                      type: object
                      properties:
                        hard:
                          description: The limit for each resource, under the keys of a native ResourceQuota.
                          type: object
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                          nullable: true
                        scopes:
                          description: Scopes that an object must all be in to be counted.
                          type: array
                          items:
                            type: string
                          nullable: true
                        scopeSelector:
                          type: object
                          description: Further scopes, written with operators and values.
                          properties:
                            matchExpressions:
                              description: Requirements that an object must all meet to be counted.
                              type: array
                              items:
                                type: object
                                properties:
                                  scopeName:
                                    description: 'The scope to look at. One of: Terminating, NotTerminating, BestEffort, NotBestEffort, PriorityClass, CrossNamespacePodAffinity, VolumeAttributesClass.'
                                    type: string
                                    nullable: true
                                  operator:
                                    description: 'How the scope relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                                    type: string
                                    nullable: true
                                  values:
                                    description: Class names, for In and NotIn.
                                    type: array
                                    items:
                                      type: string
                                    nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  guaranteed:
                    description: Amounts of the parent's limits that neither the tenant's siblings nor the parent itself can take.
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    nullable: true
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              monthlyBudget:
                x-kubernetes-preserve-unknown-fields: true
                description: A plain number, in the prices' currency. Owners hear at 80% and 100% of it. It blocks nothing.
                nullable: true
              backup:
                description: Set it to false to exclude the tenant's namespaces, claims and volumes from Velero's backups.
                type: boolean
                nullable: true
              limitRanges:
                type: object
                description: Bounds and defaults for single containers, pods and claims.
                properties:
                  items:
                    description: LimitRange specs, which Allotment keeps in each namespace.
                    type: array
                    items:
                      type: object
                      properties:
                        limits:
                          description: The bounds, with at most one entry for each type.
                          type: array
                          items:
                            type: object
                            properties:
                              type:
                                description: 'The kind of object that the amounts apply to. One of: Container, Pod, PersistentVolumeClaim.'
                                type: string
                                nullable: true
                              min:
                                description: The smallest request that the object may have.
                                type: object
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                nullable: true
                              max:
                                description: The largest limit that the object may have.
                                type: object
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                nullable: true
                              default:
                                type: object
                                description: A container's limits when it sets none.
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                nullable: true
                              defaultRequest:
                                description: A container's requests when it sets none.
                                type: object
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                nullable: true
                              maxLimitRequestRatio:
                                description: The most that a limit may be, as a multiple of its request.
                                type: object
                                additionalProperties:
                                  x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              networkPolicies:
                type: object
                description: Network isolation that owners cannot remove.
                properties:
                  allowedTenants:
                    description: Other tenants whose pods may connect to this one's. The default is none, and "*" is all.
                    type: array
                    items:
                      type: string
                    nullable: true
                  items:
                    description: NetworkPolicy specs for each namespace. A pod that one of them isolates gets only what they allow.
                    type: array
                    items:
                      type: object
                      properties:
                        podSelector:
                          type: object
                          description: The pods that the policy isolates. The default is all.
                          properties:
                            matchLabels:
                              description: Labels that must all be present.
                              type: object
                              additionalProperties:
                                type: string
                                nullable: true
                              nullable: true
                            matchExpressions:
                              description: Requirements that must all hold.
                              type: array
                              items:
                                type: object
                                properties:
                                  key:
                                    description: The label to look at.
                                    type: string
                                    nullable: true
                                  operator:
                                    description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                                    type: string
                                    nullable: true
                                  values:
                                    description: The values to compare with, for the operators In and NotIn.
                                    type: array
                                    items:
                                      type: string
                                    nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        policyTypes:
                          description: The directions in which the policy isolates its pods.
                          type: array
                          items:
                            type: string
                          nullable: true
                        ingress:
                          description: Traffic to allow in.
                          type: array
                          items:
                            type: object
                            properties:
                              from:
                                description: Where traffic may come from. The default is anywhere.
                                type: array
                                items:
                                  type: object
                                  properties:
                                    podSelector:
                                      type: object
                                      description: Pods, in the policy's namespace unless namespaceSelector is set.
                                      properties:
                                        matchLabels:
                                          description: Labels that must all be present.
                                          type: object
                                          additionalProperties:
                                            type: string
                                            nullable: true
                                          nullable: true
                                        matchExpressions:
                                          description: Requirements that must all hold.
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                description: The label to look at.
                                                type: string
                                                nullable: true
                                              operator:
                                                description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                                                type: string
                                                nullable: true
                                              values:
                                                description: The values to compare with, for the operators In and NotIn.
                                                type: array
                                                items:
                                                  type: string
                                                nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                    namespaceSelector:
                                      type: object
                                      description: The namespaces whose pods match.
                                      properties:
                                        matchLabels:
                                          description: Labels that must all be present.
                                          type: object
                                          additionalProperties:
                                            type: string
                                            nullable: true
                                          nullable: true
                                        matchExpressions:
                                          description: Requirements that must all hold.
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                description: The label to look at.
                                                type: string
                                                nullable: true
                                              operator:
                                                description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                                                type: string
                                                nullable: true
                                              values:
                                                description: The values to compare with, for the operators In and NotIn.
                                                type: array
                                                items:
                                                  type: string
                                                nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                    ipBlock:
                                      type: object
                                      description: A range of IP addresses, in place of the selectors.
                                      properties:
                                        cidr:
                                          description: The addresses to allow.
                                          type: string
                                          nullable: true
                                        except:
                                          description: Ranges inside the CIDR to leave out.
                                          type: array
                                          items:
                                            type: string
                                          nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                              ports:
                                description: The ports that the traffic may reach. The default is all.
                                type: array
                                items:
                                  type: object
                                  properties:
                                    protocol:
                                      description: 'The protocol. The default is TCP. One of: TCP, UDP, SCTP.'
                                      type: string
                                      nullable: true
                                    port:
                                      x-kubernetes-int-or-string: true
                                      description: The port's number or name. The default is every port.
                                      nullable: true
                                    endPort:
                                      type: integer
                                      description: The last port of a range that starts at `port`.
                                      nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        egress:
                          description: Traffic to allow out.
                          type: array
                          items:
                            type: object
                            properties:
                              to:
                                description: Where traffic may go. The default is anywhere.
                                type: array
                                items:
                                  type: object
                                  properties:
                                    podSelector:
                                      type: object
                                      description: Pods, in the policy's namespace unless namespaceSelector is set.
                                      properties:
                                        matchLabels:
                                          description: Labels that must all be present.
                                          type: object
                                          additionalProperties:
                                            type: string
                                            nullable: true
                                          nullable: true
                                        matchExpressions:
                                          description: Requirements that must all hold.
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                description: The label to look at.
                                                type: string
                                                nullable: true
                                              operator:
                                                description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                                                type: string
                                                nullable: true
                                              values:
                                                description: The values to compare with, for the operators In and NotIn.
                                                type: array
                                                items:
                                                  type: string
                                                nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                    namespaceSelector:
                                      type: object
                                      description: The namespaces whose pods match.
                                      properties:
                                        matchLabels:
                                          description: Labels that must all be present.
                                          type: object
                                          additionalProperties:
                                            type: string
                                            nullable: true
                                          nullable: true
                                        matchExpressions:
                                          description: Requirements that must all hold.
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                description: The label to look at.
                                                type: string
                                                nullable: true
                                              operator:
                                                description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                                                type: string
                                                nullable: true
                                              values:
                                                description: The values to compare with, for the operators In and NotIn.
                                                type: array
                                                items:
                                                  type: string
                                                nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                    ipBlock:
                                      type: object
                                      description: A range of IP addresses, in place of the selectors.
                                      properties:
                                        cidr:
                                          description: The addresses to allow.
                                          type: string
                                          nullable: true
                                        except:
                                          description: Ranges inside the CIDR to leave out.
                                          type: array
                                          items:
                                            type: string
                                          nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                              ports:
                                description: The ports that the traffic may reach. The default is all.
                                type: array
                                items:
                                  type: object
                                  properties:
                                    protocol:
                                      description: 'The protocol. The default is TCP. One of: TCP, UDP, SCTP.'
                                      type: string
                                      nullable: true
                                    port:
                                      x-kubernetes-int-or-string: true
                                      description: The port's number or name. The default is every port.
                                      nullable: true
                                    endPort:
                                      type: integer
                                      description: The last port of a range that starts at `port`.
                                      nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              containerRegistries:
                type: object
                description: Where images may come from.
                properties:
                  allowed:
                    description: Hosts, each with an optional path that matches whole segments. The regex sees only the host.
                    type: array
                    items:
                      type: string
                    nullable: true
                  allowedRegex:
                    description: An RE2 regex that allows further values. It must match the whole value.
                    type: string
                    nullable: true
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              imagePullPolicies:
                type: array
                description: The pull policies that containers may have.
                items:
                  type: string
                nullable: true
              priorityClasses:
                type: object
                description: The priority classes that pods may have. A pod may have none. A system-* class must be listed.
                properties:
                  allowed:
                    description: Names of classes.
                    type: array
                    items:
                      type: string
                    nullable: true
                  allowedRegex:
                    description: An RE2 regex that allows further values. It must match the whole value.
                    type: string
                    nullable: true
                  matchLabels:
                    description: Also allows the classes that have all these labels.
                    type: object
                    additionalProperties:
                      type: string
                      nullable: true
                    nullable: true
                  matchExpressions:
                    description: Further requirements on a class's labels.
                    type: array
                    items:
                      type: object
                      properties:
                        key:
                          description: The label to look at.
                          type: string
                          nullable: true
                        operator:
                          description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                          type: string
                          nullable: true
                        values:
                          description: The values to compare with, for the operators In and NotIn.
                          type: array
                          items:
                            type: string
                          nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  default:
                    type: string
                    description: The class to fill in when an object has none, or has the cluster's default. It is always allowed.
                    nullable: true
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              runtimeClasses:
                type: object
                description: The runtime classes that pods may have. A pod may have none.
                properties:
                  allowed:
                    description: Names of classes.
                    type: array
                    items:
                      type: string
                    nullable: true
                  allowedRegex:
                    description: An RE2 regex that allows further values. It must match the whole value.
                    type: string
                    nullable: true
                  matchLabels:
                    description: Also allows the classes that have all these labels.
                    type: object
                    additionalProperties:
                      type: string
                      nullable: true
                    nullable: true
                  matchExpressions:
                    description: Further requirements on a class's labels.
                    type: array
                    items:
                      type: object
                      properties:
                        key:
                          description: The label to look at.
                          type: string
                          nullable: true
                        operator:
                          description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                          type: string
                          nullable: true
                        values:
                          description: The values to compare with, for the operators In and NotIn.
                          type: array
                          items:
                            type: string
                          nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  default:
                    type: string
                    description: The class to fill in when an object has none, or has the cluster's default. It is always allowed.
                    nullable: true
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              storageClasses:
                type: object
                description: The storage classes that claims may have. A claim must then have one.
                properties:
                  allowed:
                    description: Names of classes.
                    type: array
                    items:
                      type: string
                    nullable: true
                  allowedRegex:
                    description: An RE2 regex that allows further values. It must match the whole value.
                    type: string
                    nullable: true
                  matchLabels:
                    description: Also allows the classes that have all these labels.
                    type: object
                    additionalProperties:
                      type: string
                      nullable: true
                    nullable: true
                  matchExpressions:
                    description: Further requirements on a class's labels.
                    type: array
                    items:
                      type: object
                      properties:
                        key:
                          description: The label to look at.
                          type: string
                          nullable: true
                        operator:
                          description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                          type: string
                          nullable: true
                        values:
                          description: The values to compare with, for the operators In and NotIn.
                          type: array
                          items:
                            type: string
                          nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  default:
                    type: string
                    description: The class to fill in when an object has none, or has the cluster's default. It is always allowed.
                    nullable: true
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              ingressOptions:
                type: object
                description: Rules on Ingresses, and on hostnames.
                properties:
                  allowedClasses:
                    type: object
                    description: The classes that an Ingress may name, by field or legacy annotation. It must then name one.
                    properties:
                      allowed:
                        description: Names of classes.
                        type: array
                        items:
                          type: string
                        nullable: true
                      allowedRegex:
                        description: An RE2 regex that allows further values. It must match the whole value.
                        type: string
                        nullable: true
                      matchLabels:
                        description: Also allows the classes that have all these labels.
                        type: object
                        additionalProperties:
                          type: string
                          nullable: true
                        nullable: true
                      matchExpressions:
                        description: Further requirements on a class's labels.
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              description: The label to look at.
                              type: string
                              nullable: true
                            operator:
                              description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                              type: string
                              nullable: true
                            values:
                              description: The values to compare with, for the operators In and NotIn.
                              type: array
                              items:
                                type: string
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                      default:
                        type: string
                        description: The class to fill in when an object has none, or has the cluster's default. It is always allowed.
                        nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  allowedHostnames:
                    type: object
                    description: The hostnames that Ingresses, their TLS entries, and Gateway API listeners and routes may use.
                    properties:
                      allowed:
                        description: Hostnames. In *.example.com, the star stands for one label.
                        type: array
                        items:
                          type: string
                        nullable: true
                      allowedRegex:
                        description: An RE2 regex that allows further values. It must match the whole value.
                        type: string
                        nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  allowWildcardHostnames:
                    description: Whether a hostname may start with a star.
                    type: boolean
                    nullable: true
                  sharedHostnames:
                    description: Hostnames that the tenant may use although someone else uses them. "*" is an Ingress with no host.
                    type: array
                    items:
                      type: string
                    nullable: true
                  hostnameCollisionScope:
                    description: 'The scope within which no two Ingresses or HTTPRoutes may have the same host and path. One of: Disabled, Namespace, Tenant, Cluster.'
                    type: string
                    nullable: true
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              gatewayOptions:
                type: object
                description: Rules on Gateways.
                properties:
                  allowedClasses:
                    type: object
                    description: The classes that a Gateway may name.
                    properties:
                      allowed:
                        description: Names of classes.
                        type: array
                        items:
                          type: string
                        nullable: true
                      allowedRegex:
                        description: An RE2 regex that allows further values. It must match the whole value.
                        type: string
                        nullable: true
                      matchLabels:
                        description: Also allows the classes that have all these labels.
                        type: object
                        additionalProperties:
                          type: string
                          nullable: true
                        nullable: true
                      matchExpressions:
                        description: Further requirements on a class's labels.
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              description: The label to look at.
                              type: string
                              nullable: true
                            operator:
                              description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                              type: string
                              nullable: true
                            values:
                              description: The values to compare with, for the operators In and NotIn.
                              type: array
                              items:
                                type: string
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                      default:
                        type: string
                        description: The class to fill in when an object has none, or has the cluster's default. It is always allowed.
                        nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              serviceOptions:
                type: object
                description: Rules on Services.
                properties:
                  allowedServices:
                    type: object
                    description: The types of Service that may be used.
                    properties:
                      nodePort:
                        description: Whether a Service may be of type NodePort. The default is true.
                        type: boolean
                        nullable: true
                      loadBalancer:
                        description: Whether a Service may be of type LoadBalancer. The default is true.
                        type: boolean
                        nullable: true
                      externalName:
                        description: Whether a Service may be of type ExternalName. The default is true.
                        type: boolean
                        nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  externalIPs:
                    type: object
                    description: What a Service's externalIPs, and a Gateway's addresses, may hold. The default is nothing.
                    properties:
                      allowed:
                        description: Addresses or CIDRs, in IPv4 or IPv6.
                        type: array
                        items:
                          type: string
                        nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  forbiddenLabels:
                    type: object
                    description: Service labels that may not be added, changed or removed.
                    properties:
                      denied:
                        description: Keys that may not be added, changed or removed.
                        type: array
                        items:
                          type: string
                        nullable: true
                      deniedRegex:
                        description: An RE2 regex that denies further keys. It may match any part of a key.
                        type: string
                        nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  forbiddenAnnotations:
                    type: object
                    description: Service annotations that may not be added, changed or removed.
                    properties:
                      denied:
                        description: Keys that may not be added, changed or removed.
                        type: array
                        items:
                          type: string
                        nullable: true
                      deniedRegex:
                        description: An RE2 regex that denies further keys. It may match any part of a key.
                        type: string
                        nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  additionalMetadata:
                    type: object
                    description: Labels and annotations to keep on each Service, and on its Endpoints and EndpointSlices.
                    properties:
                      labels:
                        description: Labels to keep on the object.
                        type: object
                        additionalProperties:
                          type: string
                          nullable: true
                        nullable: true
                      annotations:
                        description: Annotations to keep on the object.
                        type: object
                        additionalProperties:
                          type: string
                          nullable: true
                        nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              podOptions:
                type: object
                description: Labels and annotations for pods.
                properties:
                  additionalMetadata:
                    type: object
                    description: Labels and annotations to keep on each pod.
                    properties:
                      labels:
                        description: Labels to keep on the object.
                        type: object
                        additionalProperties:
                          type: string
                          nullable: true
                        nullable: true
                      annotations:
                        description: Annotations to keep on the object.
                        type: object
                        additionalProperties:
                          type: string
                          nullable: true
                        nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              podSecurity:
                type: object
                description: Limits on the privileges of pods.
                properties:
                  level:
                    type: string
                    description: 'The native Pod Security level, which the API server enforces. The default is baseline. One of: privileged, baseline, restricted.'
                    nullable: true
                  requireNonRoot:
                    description: Whether each container must set runAsNonRoot, or a runAsUser other than 0.
                    type: boolean
                    nullable: true
                  forbidPrivilegeEscalation:
                    description: Whether each container must set allowPrivilegeEscalation to false.
                    type: boolean
                    nullable: true
                  forbidAddedCapabilities:
                    description: Whether adding any capability is refused.
                    type: boolean
                    nullable: true
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              nodeSelector:
                description: Labels to add to each pod's nodeSelector. A conflicting selector is refused, and so is nodeName.
                type: object
                additionalProperties:
                  type: string
                  nullable: true
                nullable: true
              scheduling:
                type: object
                description: Further rules on where pods run.
                properties:
                  profile:
                    type: string
                    description: The SchedulingProfile that places every pod.
                    nullable: true
                  schedulerName:
                    type: string
                    description: The scheduler of every pod.
                    nullable: true
                  tolerations:
                    type: array
                    description: Tolerations to add to each pod. A pod may then have only these and Kubernetes' own.
                    items:
                      type: object
                      properties:
                        key:
                          type: string
                          description: The taint's key. Leave it out, with Exists, for every taint.
                          nullable: true
                        operator:
                          description: 'Whether the taint must have the value, or only exist. The default is Equal. One of: Equal, Exists.'
                          type: string
                          nullable: true
                        value:
                          description: The taint's value.
                          type: string
                          nullable: true
                        effect:
                          type: string
                          description: 'The taint''s effect. The default is every effect. One of: NoSchedule, PreferNoSchedule, NoExecute.'
                          nullable: true
                        tolerationSeconds:
                          type: integer
                          description: How long a pod stays after a NoExecute taint.
                          nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  nodeLabels:
                    type: object
                    description: Node labels to require or prefer. They are added to each pod as node affinity.
                    properties:
                      present:
                        description: Labels that a node must have.
                        type: array
                        items:
                          type: string
                        nullable: true
                      absent:
                        description: Labels that a node must not have.
                        type: array
                        items:
                          type: string
                        nullable: true
                      preferPresent:
                        description: Labels that make a node preferred.
                        type: array
                        items:
                          type: string
                        nullable: true
                      preferAbsent:
                        description: Labels that make a node avoided.
                        type: array
                        items:
                          type: string
                        nullable: true
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  topologySpread:
                    description: Topology spread constraints to add to each pod that has none.
                    type: array
                    items:
                      type: object
                      properties:
                        maxSkew:
                          description: The most by which the counts of pods in two domains may differ.
                          type: integer
                          nullable: true
                        topologyKey:
                          description: The node label that names a domain.
                          type: string
                          nullable: true
                        whenUnsatisfiable:
                          description: 'What the scheduler does when the skew would be greater. One of: DoNotSchedule, ScheduleAnyway.'
                          type: string
                          nullable: true
                        labelSelector:
                          type: object
                          description: Must not be set, since the selector comes from each pod's labels.
                          nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                x-kubernetes-preserve-unknown-fields: true
                nullable: true
              customRules:
                description: CEL rules, which the API server evaluates.
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: The rule's name, which ruleModes and exceptions refer to.
                      type: string
                      nullable: true
                    resources:
                      description: The kinds to check, each as <plural>.<group>, such as pods or deployments.apps.
                      type: array
                      items:
                        type: string
                      nullable: true
                    expression:
                      description: A CEL expression, as in a ValidatingAdmissionPolicy. It must be true for `object`.
                      type: string
                      nullable: true
                    message:
                      type: string
                      description: The message that a refusal shows.
                      nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
              ruleModes:
                description: 'Each rule''s mode: Enforce (the default), Warn (allow, warn and record) or Audit (allow and record).'
                type: object
                additionalProperties:
                  type: string
                  nullable: true
                nullable: true
              exceptions:
                description: Exceptions, each of which lifts one rule in one namespace.
                type: array
                items:
                  type: object
                  properties:
                    rule:
                      description: 'The rule to lift: a field at the top of the spec, or a custom rule''s name.'
                      type: string
                      nullable: true
                    namespace:
                      description: The namespace in which the rule is lifted.
                      type: string
                      nullable: true
                    reason:
                      description: Why the exception was made.
                      type: string
                      nullable: true
                    until:
                      type: string
                      description: 'When the exception ends: an RFC 3339 time, or a date, which lasts through that day in UTC.'
                      nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
              copies:
                description: Secrets and ConfigMaps to keep in each namespace. Owners may edit those whose source is their own.
                type: array
                items:
                  type: object
                  properties:
                    kind:
                      description: 'The kind of the source and of its copies. One of: Secret, ConfigMap.'
                      type: string
                      nullable: true
                    name:
                      description: The name of the source and of its copies.
                      type: string
                      nullable: true
                    from:
                      description: The source's namespace. Null takes out the plan's copy of this kind and name.
                      type: string
                      nullable: true
                    imagePullSecret:
                      description: Whether to list the Secret in the imagePullSecrets of each namespace's default service account.
                      type: boolean
                      nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
              objects:
                description: Objects to keep in each namespace. $(tenant) and $(namespace) in them stand for those names.
                type: array
                items:
                  description: A Kubernetes object, without a namespace. Its other fields are those of its kind.
                  type: object
                  properties:
                    apiVersion:
                      description: The object's group and version.
                      type: string
                      nullable: true
                    kind:
                      description: One of the namespaced kinds that the installation lists. Never Secret.
                      type: string
                      nullable: true
                    metadata:
                      type: object
                      description: The object's name, labels and annotations.
                      properties:
                        name:
                          description: The object's name.
                          type: string
                          nullable: true
                        labels:
                          description: The object's labels.
                          type: object
                          additionalProperties:
                            type: string
                            nullable: true
                          nullable: true
                        annotations:
                          description: The object's annotations.
                          type: object
                          additionalProperties:
                            type: string
                            nullable: true
                          nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
              environments:
                description: Kinds of namespace, such as dev and prod, each with its own rules and limits.
                type: object
                additionalProperties:
                  type: object
                  properties:
                    default:
                      type: boolean
                      description: Whether a new namespace that names no environment joins this one.
                      nullable: true
                    namespaces:
                      type: integer
                      description: The most namespaces that the environment may have.
                      nullable: true
                    hard:
                      description: Limits that the environment's namespaces share, inside the tenant's, under a ResourceQuota's keys.
                      type: object
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                      nullable: true
                    creators:
                      description: Who may create and delete the environment's namespaces and work in them, and nothing else.
                      type: array
                      items:
                        type: object
                        properties:
                          kind:
                            description: 'What the name refers to. One of: User, Group, ServiceAccount, Team.'
                            type: string
                            nullable: true
                          name:
                            description: The name that the API server sees. A service account's is system:serviceaccount:<namespace>:<name>.
                            type: string
                            nullable: true
                          clusterRoles:
                            description: ClusterRoles that the creator holds in each of the environment's namespaces. The default is admin.
                            type: array
                            items:
                              type: string
                            nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    protected:
                      description: Whether its namespaces can be deleted only in the portal, by typing the name.
                      type: boolean
                      nullable: true
                    expiresAfter:
                      type: string
                      description: How long a namespace lasts unless it is extended, such as 72h or 14d. It is then deleted.
                      nullable: true
                    awake:
                      type: object
                      description: When the namespaces are awake. At other times they sleep, and their workloads hold no node.
                      properties:
                        days:
                          description: The days on which the window starts.
                          type: array
                          items:
                            type: string
                          nullable: true
                        from:
                          description: When the namespaces wake, such as "07:00".
                          type: string
                          nullable: true
                        to:
                          description: When they fall asleep. A time before `from` is on the next day.
                          type: string
                          nullable: true
                        timeZone:
                          description: The time zone of the days and the times, such as Europe/Berlin.
                          type: string
                          nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    rules:
                      description: 'Rules that go on top of the tenant''s: maps merge, lists replace, and null clears.'
                      type: object
                      properties:
                        backup:
                          description: Set it to false to exclude the tenant's namespaces, claims and volumes from Velero's backups.
                          type: boolean
                          nullable: true
                        limitRanges:
                          type: object
                          description: Bounds and defaults for single containers, pods and claims.
                          properties:
                            items:
                              description: LimitRange specs, which Allotment keeps in each namespace.
                              type: array
                              items:
                                type: object
                                properties:
                                  limits:
                                    description: The bounds, with at most one entry for each type.
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        type:
                                          description: 'The kind of object that the amounts apply to. One of: Container, Pod, PersistentVolumeClaim.'
                                          type: string
                                          nullable: true
                                        min:
                                          description: The smallest request that the object may have.
                                          type: object
                                          additionalProperties:
                                            x-kubernetes-preserve-unknown-fields: true
                                            nullable: true
                                          nullable: true
                                        max:
                                          description: The largest limit that the object may have.
                                          type: object
                                          additionalProperties:
                                            x-kubernetes-preserve-unknown-fields: true
                                            nullable: true
                                          nullable: true
                                        default:
                                          type: object
                                          description: A container's limits when it sets none.
                                          additionalProperties:
                                            x-kubernetes-preserve-unknown-fields: true
                                            nullable: true
                                          nullable: true
                                        defaultRequest:
                                          description: A container's requests when it sets none.
                                          type: object
                                          additionalProperties:
                                            x-kubernetes-preserve-unknown-fields: true
                                            nullable: true
                                          nullable: true
                                        maxLimitRequestRatio:
                                          description: The most that a limit may be, as a multiple of its request.
                                          type: object
                                          additionalProperties:
                                            x-kubernetes-preserve-unknown-fields: true
                                            nullable: true
                                          nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        networkPolicies:
                          type: object
                          description: Network isolation that owners cannot remove.
                          properties:
                            allowedTenants:
                              description: Other tenants whose pods may connect to this one's. The default is none, and "*" is all.
                              type: array
                              items:
                                type: string
                              nullable: true
                            items:
                              description: NetworkPolicy specs for each namespace. A pod that one of them isolates gets only what they allow.
                              type: array
                              items:
                                type: object
                                properties:
                                  podSelector:
                                    type: object
                                    description: The pods that the policy isolates. The default is all.
                                    properties:
                                      matchLabels:
                                        description: Labels that must all be present.
                                        type: object
                                        additionalProperties:
                                          type: string
                                          nullable: true
                                        nullable: true
                                      matchExpressions:
                                        description: Requirements that must all hold.
                                        type: array
                                        items:
                                          type: object
                                          properties:
                                            key:
                                              description: The label to look at.
                                              type: string
                                              nullable: true
                                            operator:
                                              description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                                              type: string
                                              nullable: true
                                            values:
                                              description: The values to compare with, for the operators In and NotIn.
                                              type: array
                                              items:
                                                type: string
                                              nullable: true
                                          x-kubernetes-preserve-unknown-fields: true
                                        nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                  policyTypes:
                                    description: The directions in which the policy isolates its pods.
                                    type: array
                                    items:
                                      type: string
                                    nullable: true
                                  ingress:
                                    description: Traffic to allow in.
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        from:
                                          description: Where traffic may come from. The default is anywhere.
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              podSelector:
                                                type: object
                                                description: Pods, in the policy's namespace unless namespaceSelector is set.
                                                properties:
                                                  matchLabels:
                                                    description: Labels that must all be present.
                                                    type: object
                                                    additionalProperties:
                                                      type: string
                                                      nullable: true
                                                    nullable: true
                                                  matchExpressions:
                                                    description: Requirements that must all hold.
                                                    type: array
                                                    items:
                                                      type: object
                                                      properties:
                                                        key:
                                                          description: The label to look at.
                                                          type: string
                                                          nullable: true
                                                        operator:
                                                          description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                                                          type: string
                                                          nullable: true
                                                        values:
                                                          description: The values to compare with, for the operators In and NotIn.
                                                          type: array
                                                          items:
                                                            type: string
                                                          nullable: true
                                                      x-kubernetes-preserve-unknown-fields: true
                                                    nullable: true
                                                x-kubernetes-preserve-unknown-fields: true
                                                nullable: true
                                              namespaceSelector:
                                                type: object
                                                description: The namespaces whose pods match.
                                                properties:
                                                  matchLabels:
                                                    description: Labels that must all be present.
                                                    type: object
                                                    additionalProperties:
                                                      type: string
                                                      nullable: true
                                                    nullable: true
                                                  matchExpressions:
                                                    description: Requirements that must all hold.
                                                    type: array
                                                    items:
                                                      type: object
                                                      properties:
                                                        key:
                                                          description: The label to look at.
                                                          type: string
                                                          nullable: true
                                                        operator:
                                                          description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                                                          type: string
                                                          nullable: true
                                                        values:
                                                          description: The values to compare with, for the operators In and NotIn.
                                                          type: array
                                                          items:
                                                            type: string
                                                          nullable: true
                                                      x-kubernetes-preserve-unknown-fields: true
                                                    nullable: true
                                                x-kubernetes-preserve-unknown-fields: true
                                                nullable: true
                                              ipBlock:
                                                type: object
                                                description: A range of IP addresses, in place of the selectors.
                                                properties:
                                                  cidr:
                                                    description: The addresses to allow.
                                                    type: string
                                                    nullable: true
                                                  except:
                                                    description: Ranges inside the CIDR to leave out.
                                                    type: array
                                                    items:
                                                      type: string
                                                    nullable: true
                                                x-kubernetes-preserve-unknown-fields: true
                                                nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                        ports:
                                          description: The ports that the traffic may reach. The default is all.
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              protocol:
                                                description: 'The protocol. The default is TCP. One of: TCP, UDP, SCTP.'
                                                type: string
                                                nullable: true
                                              port:
                                                x-kubernetes-int-or-string: true
                                                description: The port's number or name. The default is every port.
                                                nullable: true
                                              endPort:
                                                type: integer
                                                description: The last port of a range that starts at `port`.
                                                nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                  egress:
                                    description: Traffic to allow out.
                                    type: array
                                    items:
                                      type: object
                                      properties:
                                        to:
                                          description: Where traffic may go. The default is anywhere.
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              podSelector:
                                                type: object
                                                description: Pods, in the policy's namespace unless namespaceSelector is set.
                                                properties:
                                                  matchLabels:
                                                    description: Labels that must all be present.
                                                    type: object
                                                    additionalProperties:
                                                      type: string
                                                      nullable: true
                                                    nullable: true
                                                  matchExpressions:
                                                    description: Requirements that must all hold.
                                                    type: array
                                                    items:
                                                      type: object
                                                      properties:
                                                        key:
                                                          description: The label to look at.
                                                          type: string
                                                          nullable: true
                                                        operator:
                                                          description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                                                          type: string
                                                          nullable: true
                                                        values:
                                                          description: The values to compare with, for the operators In and NotIn.
                                                          type: array
                                                          items:
                                                            type: string
                                                          nullable: true
                                                      x-kubernetes-preserve-unknown-fields: true
                                                    nullable: true
                                                x-kubernetes-preserve-unknown-fields: true
                                                nullable: true
                                              namespaceSelector:
                                                type: object
                                                description: The namespaces whose pods match.
                                                properties:
                                                  matchLabels:
                                                    description: Labels that must all be present.
                                                    type: object
                                                    additionalProperties:
                                                      type: string
                                                      nullable: true
                                                    nullable: true
                                                  matchExpressions:
                                                    description: Requirements that must all hold.
                                                    type: array
                                                    items:
                                                      type: object
                                                      properties:
                                                        key:
                                                          description: The label to look at.
                                                          type: string
                                                          nullable: true
                                                        operator:
                                                          description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                                                          type: string
                                                          nullable: true
                                                        values:
                                                          description: The values to compare with, for the operators In and NotIn.
                                                          type: array
                                                          items:
                                                            type: string
                                                          nullable: true
                                                      x-kubernetes-preserve-unknown-fields: true
                                                    nullable: true
                                                x-kubernetes-preserve-unknown-fields: true
                                                nullable: true
                                              ipBlock:
                                                type: object
                                                description: A range of IP addresses, in place of the selectors.
                                                properties:
                                                  cidr:
                                                    description: The addresses to allow.
                                                    type: string
                                                    nullable: true
                                                  except:
                                                    description: Ranges inside the CIDR to leave out.
                                                    type: array
                                                    items:
                                                      type: string
                                                    nullable: true
                                                x-kubernetes-preserve-unknown-fields: true
                                                nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                        ports:
                                          description: The ports that the traffic may reach. The default is all.
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              protocol:
                                                description: 'The protocol. The default is TCP. One of: TCP, UDP, SCTP.'
                                                type: string
                                                nullable: true
                                              port:
                                                x-kubernetes-int-or-string: true
                                                description: The port's number or name. The default is every port.
                                                nullable: true
                                              endPort:
                                                type: integer
                                                description: The last port of a range that starts at `port`.
                                                nullable: true
                                            x-kubernetes-preserve-unknown-fields: true
                                          nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        containerRegistries:
                          type: object
                          description: Where images may come from.
                          properties:
                            allowed:
                              description: Hosts, each with an optional path that matches whole segments. The regex sees only the host.
                              type: array
                              items:
                                type: string
                              nullable: true
                            allowedRegex:
                              description: An RE2 regex that allows further values. It must match the whole value.
                              type: string
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        imagePullPolicies:
                          type: array
                          description: The pull policies that containers may have.
                          items:
                            type: string
                          nullable: true
                        priorityClasses:
                          type: object
                          description: The priority classes that pods may have. A pod may have none. A system-* class must be listed.
                          properties:
                            allowed:
                              description: Names of classes.
                              type: array
                              items:
                                type: string
                              nullable: true
                            allowedRegex:
                              description: An RE2 regex that allows further values. It must match the whole value.
                              type: string
                              nullable: true
                            matchLabels:
                              description: Also allows the classes that have all these labels.
                              type: object
                              additionalProperties:
                                type: string
                                nullable: true
                              nullable: true
                            matchExpressions:
                              description: Further requirements on a class's labels.
                              type: array
                              items:
                                type: object
                                properties:
                                  key:
                                    description: The label to look at.
                                    type: string
                                    nullable: true
                                  operator:
                                    description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                                    type: string
                                    nullable: true
                                  values:
                                    description: The values to compare with, for the operators In and NotIn.
                                    type: array
                                    items:
                                      type: string
                                    nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            default:
                              type: string
                              description: The class to fill in when an object has none, or has the cluster's default. It is always allowed.
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        runtimeClasses:
                          type: object
                          description: The runtime classes that pods may have. A pod may have none.
                          properties:
                            allowed:
                              description: Names of classes.
                              type: array
                              items:
                                type: string
                              nullable: true
                            allowedRegex:
                              description: An RE2 regex that allows further values. It must match the whole value.
                              type: string
                              nullable: true
                            matchLabels:
                              description: Also allows the classes that have all these labels.
                              type: object
                              additionalProperties:
                                type: string
                                nullable: true
                              nullable: true
                            matchExpressions:
                              description: Further requirements on a class's labels.
                              type: array
                              items:
                                type: object
                                properties:
                                  key:
                                    description: The label to look at.
                                    type: string
                                    nullable: true
                                  operator:
                                    description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                                    type: string
                                    nullable: true
                                  values:
                                    description: The values to compare with, for the operators In and NotIn.
                                    type: array
                                    items:
                                      type: string
                                    nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            default:
                              type: string
                              description: The class to fill in when an object has none, or has the cluster's default. It is always allowed.
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        storageClasses:
                          type: object
                          description: The storage classes that claims may have. A claim must then have one.
                          properties:
                            allowed:
                              description: Names of classes.
                              type: array
                              items:
                                type: string
                              nullable: true
                            allowedRegex:
                              description: An RE2 regex that allows further values. It must match the whole value.
                              type: string
                              nullable: true
                            matchLabels:
                              description: Also allows the classes that have all these labels.
                              type: object
                              additionalProperties:
                                type: string
                                nullable: true
                              nullable: true
                            matchExpressions:
                              description: Further requirements on a class's labels.
                              type: array
                              items:
                                type: object
                                properties:
                                  key:
                                    description: The label to look at.
                                    type: string
                                    nullable: true
                                  operator:
                                    description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                                    type: string
                                    nullable: true
                                  values:
                                    description: The values to compare with, for the operators In and NotIn.
                                    type: array
                                    items:
                                      type: string
                                    nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            default:
                              type: string
                              description: The class to fill in when an object has none, or has the cluster's default. It is always allowed.
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        ingressOptions:
                          type: object
                          description: Rules on Ingresses, and on hostnames.
                          properties:
                            allowedClasses:
                              type: object
                              description: The classes that an Ingress may name, by field or legacy annotation. It must then name one.
                              properties:
                                allowed:
                                  description: Names of classes.
                                  type: array
                                  items:
                                    type: string
                                  nullable: true
                                allowedRegex:
                                  description: An RE2 regex that allows further values. It must match the whole value.
                                  type: string
                                  nullable: true
                                matchLabels:
                                  description: Also allows the classes that have all these labels.
                                  type: object
                                  additionalProperties:
                                    type: string
                                    nullable: true
                                  nullable: true
                                matchExpressions:
                                  description: Further requirements on a class's labels.
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        description: The label to look at.
                                        type: string
                                        nullable: true
                                      operator:
                                        description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                                        type: string
                                        nullable: true
                                      values:
                                        description: The values to compare with, for the operators In and NotIn.
                                        type: array
                                        items:
                                          type: string
                                        nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                default:
                                  type: string
                                  description: The class to fill in when an object has none, or has the cluster's default. It is always allowed.
                                  nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            allowedHostnames:
                              type: object
                              description: The hostnames that Ingresses, their TLS entries, and Gateway API listeners and routes may use.
                              properties:
                                allowed:
                                  description: Hostnames. In *.example.com, the star stands for one label.
                                  type: array
                                  items:
                                    type: string
                                  nullable: true
                                allowedRegex:
                                  description: An RE2 regex that allows further values. It must match the whole value.
                                  type: string
                                  nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            allowWildcardHostnames:
                              description: Whether a hostname may start with a star.
                              type: boolean
                              nullable: true
                            sharedHostnames:
                              description: Hostnames that the tenant may use although someone else uses them. "*" is an Ingress with no host.
                              type: array
                              items:
                                type: string
                              nullable: true
                            hostnameCollisionScope:
                              description: 'The scope within which no two Ingresses or HTTPRoutes may have the same host and path. One of: Disabled, Namespace, Tenant, Cluster.'
                              type: string
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        gatewayOptions:
                          type: object
                          description: Rules on Gateways.
                          properties:
                            allowedClasses:
                              type: object
                              description: The classes that a Gateway may name.
                              properties:
                                allowed:
                                  description: Names of classes.
                                  type: array
                                  items:
                                    type: string
                                  nullable: true
                                allowedRegex:
                                  description: An RE2 regex that allows further values. It must match the whole value.
                                  type: string
                                  nullable: true
                                matchLabels:
                                  description: Also allows the classes that have all these labels.
                                  type: object
                                  additionalProperties:
                                    type: string
                                    nullable: true
                                  nullable: true
                                matchExpressions:
                                  description: Further requirements on a class's labels.
                                  type: array
                                  items:
                                    type: object
                                    properties:
                                      key:
                                        description: The label to look at.
                                        type: string
                                        nullable: true
                                      operator:
                                        description: 'How the label relates to the values. One of: In, NotIn, Exists, DoesNotExist.'
                                        type: string
                                        nullable: true
                                      values:
                                        description: The values to compare with, for the operators In and NotIn.
                                        type: array
                                        items:
                                          type: string
                                        nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                default:
                                  type: string
                                  description: The class to fill in when an object has none, or has the cluster's default. It is always allowed.
                                  nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        serviceOptions:
                          type: object
                          description: Rules on Services.
                          properties:
                            allowedServices:
                              type: object
                              description: The types of Service that may be used.
                              properties:
                                nodePort:
                                  description: Whether a Service may be of type NodePort. The default is true.
                                  type: boolean
                                  nullable: true
                                loadBalancer:
                                  description: Whether a Service may be of type LoadBalancer. The default is true.
                                  type: boolean
                                  nullable: true
                                externalName:
                                  description: Whether a Service may be of type ExternalName. The default is true.
                                  type: boolean
                                  nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            externalIPs:
                              type: object
                              description: What a Service's externalIPs, and a Gateway's addresses, may hold. The default is nothing.
                              properties:
                                allowed:
                                  description: Addresses or CIDRs, in IPv4 or IPv6.
                                  type: array
                                  items:
                                    type: string
                                  nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            forbiddenLabels:
                              type: object
                              description: Service labels that may not be added, changed or removed.
                              properties:
                                denied:
                                  description: Keys that may not be added, changed or removed.
                                  type: array
                                  items:
                                    type: string
                                  nullable: true
                                deniedRegex:
                                  description: An RE2 regex that denies further keys. It may match any part of a key.
                                  type: string
                                  nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            forbiddenAnnotations:
                              type: object
                              description: Service annotations that may not be added, changed or removed.
                              properties:
                                denied:
                                  description: Keys that may not be added, changed or removed.
                                  type: array
                                  items:
                                    type: string
                                  nullable: true
                                deniedRegex:
                                  description: An RE2 regex that denies further keys. It may match any part of a key.
                                  type: string
                                  nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            additionalMetadata:
                              type: object
                              description: Labels and annotations to keep on each Service, and on its Endpoints and EndpointSlices.
                              properties:
                                labels:
                                  description: Labels to keep on the object.
                                  type: object
                                  additionalProperties:
                                    type: string
                                    nullable: true
                                  nullable: true
                                annotations:
                                  description: Annotations to keep on the object.
                                  type: object
                                  additionalProperties:
                                    type: string
                                    nullable: true
                                  nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        podOptions:
                          type: object
                          description: Labels and annotations for pods.
                          properties:
                            additionalMetadata:
                              type: object
                              description: Labels and annotations to keep on each pod.
                              properties:
                                labels:
                                  description: Labels to keep on the object.
                                  type: object
                                  additionalProperties:
                                    type: string
                                    nullable: true
                                  nullable: true
                                annotations:
                                  description: Annotations to keep on the object.
                                  type: object
                                  additionalProperties:
                                    type: string
                                    nullable: true
                                  nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        podSecurity:
                          type: object
                          description: Limits on the privileges of pods.
                          properties:
                            level:
                              type: string
                              description: 'The native Pod Security level, which the API server enforces. The default is baseline. One of: privileged, baseline, restricted.'
                              nullable: true
                            requireNonRoot:
                              description: Whether each container must set runAsNonRoot, or a runAsUser other than 0.
                              type: boolean
                              nullable: true
                            forbidPrivilegeEscalation:
                              description: Whether each container must set allowPrivilegeEscalation to false.
                              type: boolean
                              nullable: true
                            forbidAddedCapabilities:
                              description: Whether adding any capability is refused.
                              type: boolean
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        nodeSelector:
                          description: Labels to add to each pod's nodeSelector. A conflicting selector is refused, and so is nodeName.
                          type: object
                          additionalProperties:
                            type: string
                            nullable: true
                          nullable: true
                        scheduling:
                          type: object
                          description: Further rules on where pods run.
                          properties:
                            profile:
                              type: string
                              description: The SchedulingProfile that places every pod.
                              nullable: true
                            schedulerName:
                              type: string
                              description: The scheduler of every pod.
                              nullable: true
                            tolerations:
                              type: array
                              description: Tolerations to add to each pod. A pod may then have only these and Kubernetes' own.
                              items:
                                type: object
                                properties:
                                  key:
                                    type: string
                                    description: The taint's key. Leave it out, with Exists, for every taint.
                                    nullable: true
                                  operator:
                                    description: 'Whether the taint must have the value, or only exist. The default is Equal. One of: Equal, Exists.'
                                    type: string
                                    nullable: true
                                  value:
                                    description: The taint's value.
                                    type: string
                                    nullable: true
                                  effect:
                                    type: string
                                    description: 'The taint''s effect. The default is every effect. One of: NoSchedule, PreferNoSchedule, NoExecute.'
                                    nullable: true
                                  tolerationSeconds:
                                    type: integer
                                    description: How long a pod stays after a NoExecute taint.
                                    nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            nodeLabels:
                              type: object
                              description: Node labels to require or prefer. They are added to each pod as node affinity.
                              properties:
                                present:
                                  description: Labels that a node must have.
                                  type: array
                                  items:
                                    type: string
                                  nullable: true
                                absent:
                                  description: Labels that a node must not have.
                                  type: array
                                  items:
                                    type: string
                                  nullable: true
                                preferPresent:
                                  description: Labels that make a node preferred.
                                  type: array
                                  items:
                                    type: string
                                  nullable: true
                                preferAbsent:
                                  description: Labels that make a node avoided.
                                  type: array
                                  items:
                                    type: string
                                  nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            topologySpread:
                              description: Topology spread constraints to add to each pod that has none.
                              type: array
                              items:
                                type: object
                                properties:
                                  maxSkew:
                                    description: The most by which the counts of pods in two domains may differ.
                                    type: integer
                                    nullable: true
                                  topologyKey:
                                    description: The node label that names a domain.
                                    type: string
                                    nullable: true
                                  whenUnsatisfiable:
                                    description: 'What the scheduler does when the skew would be greater. One of: DoNotSchedule, ScheduleAnyway.'
                                    type: string
                                    nullable: true
                                  labelSelector:
                                    type: object
                                    description: Must not be set, since the selector comes from each pod's labels.
                                    nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        customRules:
                          description: CEL rules, which the API server evaluates.
                          type: array
                          items:
                            type: object
                            properties:
                              name:
                                description: The rule's name, which ruleModes and exceptions refer to.
                                type: string
                                nullable: true
                              resources:
                                description: The kinds to check, each as <plural>.<group>, such as pods or deployments.apps.
                                type: array
                                items:
                                  type: string
                                nullable: true
                              expression:
                                description: A CEL expression, as in a ValidatingAdmissionPolicy. It must be true for `object`.
                                type: string
                                nullable: true
                              message:
                                type: string
                                description: The message that a refusal shows.
                                nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        ruleModes:
                          description: 'Each rule''s mode: Enforce (the default), Warn (allow, warn and record) or Audit (allow and record).'
                          type: object
                          additionalProperties:
                            type: string
                            nullable: true
                          nullable: true
                        namespaceOptions:
                          type: object
                          description: The labels and annotations to keep, require and forbid on the environment's namespaces.
                          properties:
                            additionalMetadata:
                              type: object
                              description: Labels and annotations kept on each namespace.
                              properties:
                                labels:
                                  description: Labels to keep on the object.
                                  type: object
                                  additionalProperties:
                                    type: string
                                    nullable: true
                                  nullable: true
                                annotations:
                                  description: Annotations to keep on the object.
                                  type: object
                                  additionalProperties:
                                    type: string
                                    nullable: true
                                  nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            forbiddenLabels:
                              type: object
                              description: Namespace labels that owners may not touch.
                              properties:
                                denied:
                                  description: Keys that may not be added, changed or removed.
                                  type: array
                                  items:
                                    type: string
                                  nullable: true
                                deniedRegex:
                                  description: An RE2 regex that denies further keys. It may match any part of a key.
                                  type: string
                                  nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            forbiddenAnnotations:
                              type: object
                              description: Namespace annotations that owners may not touch.
                              properties:
                                denied:
                                  description: Keys that may not be added, changed or removed.
                                  type: array
                                  items:
                                    type: string
                                  nullable: true
                                deniedRegex:
                                  description: An RE2 regex that denies further keys. It may match any part of a key.
                                  type: string
                                  nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            requiredMetadata:
                              type: object
                              description: Labels and annotations that each new namespace must have.
                              properties:
                                labels:
                                  description: Labels that a namespace must have, each with an RE2 regex that must match its whole value.
                                  type: object
                                  additionalProperties:
                                    type: string
                                    nullable: true
                                  nullable: true
                                annotations:
                                  description: Annotations that a namespace must have, each with such a regex.
                                  type: object
                                  additionalProperties:
                                    type: string
                                    nullable: true
                                  nullable: true
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    copies:
                      description: Copies besides the tenant's. One of the same kind and name replaces the tenant's.
                      type: array
                      items:
                        type: object
                        properties:
                          kind:
                            description: 'The kind of the source and of its copies. One of: Secret, ConfigMap.'
                            type: string
                            nullable: true
                          name:
                            description: The name of the source and of its copies.
                            type: string
                            nullable: true
                          from:
                            description: The source's namespace. Null takes out the plan's copy of this kind and name.
                            type: string
                            nullable: true
                          imagePullSecret:
                            description: Whether to list the Secret in the imagePullSecrets of each namespace's default service account.
                            type: boolean
                            nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    objects:
                      description: Objects besides the tenant's. One of the same kind and name replaces the tenant's.
                      type: array
                      items:
                        description: A Kubernetes object, without a namespace. Its other fields are those of its kind.
                        type: object
                        properties:
                          apiVersion:
                            description: The object's group and version.
                            type: string
                            nullable: true
                          kind:
                            description: One of the namespaced kinds that the installation lists. Never Secret.
                            type: string
                            nullable: true
                          metadata:
                            type: object
                            description: The object's name, labels and annotations.
                            properties:
                              name:
                                description: The object's name.
                                type: string
                                nullable: true
                              labels:
                                description: The object's labels.
                                type: object
                                additionalProperties:
                                  type: string
                                  nullable: true
                                nullable: true
                              annotations:
                                description: The object's annotations.
                                type: object
                                additionalProperties:
                                  type: string
                                  nullable: true
                                nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  nullable: true
                nullable: true
              plan:
                type: string
                description: The plan whose limits and rules the tenant starts from.
                nullable: true
            x-kubernetes-preserve-unknown-fields: true
            nullable: true
          status:
            description: How far the spec is in force, and what the tenant uses.
            type: object
            properties:
              observedGeneration:
                description: The generation that this describes.
                type: integer
              observedRevision:
                description: The portal's revision that this describes.
                type: string
              conditions:
                description: Whether the tenant is ready.
                type: array
                items:
                  type: object
                  properties:
                    type:
                      description: The only type of condition is Ready. It is true once this generation is in force everywhere.
                      type: string
                    status:
                      description: 'Whether the tenant is ready. One of: True, False.'
                      type: string
                    reason:
                      description: 'Applying means that the worker is not done yet. Failed means that an admin must act. One of: InForce, Applying, Failed.'
                      type: string
                    message:
                      description: What the tenant is waiting for, or what went wrong.
                      type: string
                    observedGeneration:
                      description: The generation that the condition describes.
                      type: integer
                    lastTransitionTime:
                      description: When the status last changed.
                      type: string
              owners:
                description: The owners' names, for `kubectl get`.
                type: string
              size:
                description: How many namespaces the tenant has.
                type: integer
              namespaces:
                description: The names of the tenant's namespaces.
                type: array
                items:
                  type: string
              unready:
                description: The namespaces that do not match the spec yet.
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: The namespace.
                      type: string
                    problem:
                      description: The API server's reason, when setting it up has failed.
                      type: string
              quotas:
                description: One entry for each of spec.resourceQuotas.items. It can be a few seconds old.
                type: array
                items:
                  type: object
                  properties:
                    hard:
                      description: The limits, as written.
                      type: object
                      additionalProperties:
                        type: string
                    used:
                      description: What all namespaces use together, with descendants' too. A key is missing while it is being counted.
                      type: object
                      additionalProperties:
                        type: string
                    fullest:
                      description: 'Under `scope: Namespace`, the most that any one namespace uses.'
                      type: object
                      additionalProperties:
                        type: string
              guarantees:
                description: One entry for each guarantee that an ancestor's limit stands behind.
                type: array
                items:
                  type: object
                  properties:
                    key:
                      description: The key under spec.resourceQuotas.guaranteed.
                      type: string
                    guaranteed:
                      description: The amount, as written.
                      type: string
                    used:
                      description: What the tenant and its descendants use. Empty while that is unknown.
                      type: string
                    met:
                      description: Whether the parent's limit has room for the rest. It may not, if others used that room beforehand.
                      type: boolean
              environments:
                description: One entry for each of spec.environments. It can be a few seconds old.
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: The environment.
                      type: string
                    size:
                      description: How many namespaces it has.
                      type: integer
                    hard:
                      description: Its limits, as written.
                      type: object
                      additionalProperties:
                        type: string
                    used:
                      description: What its namespaces use together. A key is missing while it is being counted.
                      type: object
                      additionalProperties:
                        type: string
              copies:
                description: The first 50 problems with spec.copies and spec.objects. They do not stop the tenant being ready.
                type: array
                items:
                  type: object
                  properties:
                    kind:
                      description: The kind of the copy or object. It is empty for a problem with all of them.
                      type: string
                    name:
                      description: The name of the copy or object.
                      type: string
                    problem:
                      description: Why it is missing, out of date, or not pruned yet.
                      type: string
                    namespaces:
                      description: The namespaces that have this problem.
                      type: array
                      items:
                        type: string
              resolved:
                type: object
                description: The portal's plan and teams, for a spec that names them. Only Allotment may write this.
                properties:
                  generation:
                    description: A number that rises whenever the other fields here change.
                    type: integer
                  plan:
                    type: object
                    description: The plan that is in force.
                    properties:
                      name:
                        description: The plan's name. It is empty for the values that the tenant had before it named a plan.
                        type: string
                      spec:
                        description: The plan's limits and rules, as written.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                  teams:
                    description: The members of each team.
                    type: object
                    additionalProperties:
                      type: array
                      items:
                        type: string
                  problems:
                    description: Why the plan or a team that the spec names cannot be used.
                    type: array
                    items:
                      type: string
              notices:
                description: Warnings that do not stop the tenant from being ready.
                type: array
                items:
                  type: string
            default:
              size: 0
              observedGeneration: 0
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Namespace quota
      type: integer
      jsonPath: .spec.namespaceOptions.quota
    - name: Namespace count
      type: integer
      jsonPath: .status.size
    - name: Owners
      type: string
      jsonPath: .status.owners
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
