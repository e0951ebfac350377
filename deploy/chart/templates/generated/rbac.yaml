# Made by `./dev chart` from worker/install/. Do not edit.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: allotment-copier
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allotment:copier:secrets
rules:
- apiGroups:
  - ''
  resources:
  - secrets
  verbs:
  - get
  - list
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allotment:copier:objects
rules:
- apiGroups:
  - ''
  resources:
  - configmaps
  verbs:
  - get
  - list
  - create
  - update
  - patch
  - delete
{{- range .Values.objectKinds }}
- apiGroups:
  - {{ splitList "." . | rest | join "." | quote }}
  resources:
  - {{ splitList "." . | first | quote }}
  verbs:
  - get
  - list
  - create
  - update
  - patch
  - delete
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allotment:source:secrets
rules:
- apiGroups:
  - ''
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allotment:source:configmaps
rules:
- apiGroups:
  - ''
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
{{- range .Values.sourceNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: allotment:source:secrets
  namespace: {{ quote . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: allotment:source:secrets
subjects:
- kind: ServiceAccount
  name: allotment-copier
  namespace: {{ quote $.Release.Namespace }}
- kind: ServiceAccount
  name: allotment-watcher
  namespace: {{ quote $.Release.Namespace }}
{{- end }}
{{- range .Values.sourceNamespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: allotment:source:configmaps
  namespace: {{ quote . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: allotment:source:configmaps
subjects:
- kind: ServiceAccount
  name: allotment-copier
  namespace: {{ quote $.Release.Namespace }}
- kind: ServiceAccount
  name: allotment-watcher
  namespace: {{ quote $.Release.Namespace }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allotment:namespace-creator
rules:
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allotment:namespace-owner
rules:
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - get
  - update
  - patch
  - delete
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: allotment-worker
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allotment:worker
rules:
- apiGroups:
  - allotment.dev
  resources:
  - tenants
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - allotment.dev
  resources:
  - tenants
  verbs:
  - create
  - update
  - delete
- apiGroups:
  - allotment.dev
  resources:
  - tenants/status
  verbs:
  - update
- apiGroups:
  - allotment.dev
  resources:
  - tenants/namespaces
  verbs:
  - create
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - create
  - patch
  - delete
- apiGroups:
  - ''
  resources:
  - resourcequotas
  verbs:
  - get
  - list
  - create
  - update
  - delete
- apiGroups:
  - ''
  resources:
  - limitranges
  verbs:
  - get
  - list
  - create
  - update
  - delete
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - get
  - list
  - create
  - update
  - delete
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - rolebindings
  verbs:
  - get
  - list
  - create
  - update
  - delete
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterroles
  verbs:
  - get
  - list
  - create
  - update
  - delete
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterrolebindings
  verbs:
  - get
  - list
  - create
  - update
  - delete
- apiGroups:
  - ''
  resources:
  - resourcequotas
  verbs:
  - patch
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingadmissionpolicies
  verbs:
  - get
  - list
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingadmissionpolicybindings
  verbs:
  - get
  - list
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - ''
  resources:
  - services
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - ''
  resources:
  - endpoints
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - discovery.k8s.io
  resources:
  - endpointslices
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - ''
  resources:
  - persistentvolumeclaims
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - ''
  resources:
  - persistentvolumes
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - get
  - list
- apiGroups:
  - node.k8s.io
  resources:
  - runtimeclasses
  verbs:
  - get
  - list
- apiGroups:
  - storage.k8s.io
  resources:
  - storageclasses
  verbs:
  - get
  - list
- apiGroups:
  - networking.k8s.io
  resources:
  - ingressclasses
  verbs:
  - get
  - list
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - gatewayclasses
  verbs:
  - get
  - list
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - list
- apiGroups:
  - apps
  resources:
  - statefulsets
  verbs:
  - list
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - list
- apiGroups:
  - batch
  resources:
  - cronjobs
  verbs:
  - list
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - list
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  verbs:
  - list
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - gateways
  verbs:
  - list
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - httproutes
  verbs:
  - list
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - grpcroutes
  verbs:
  - list
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - list
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - delete
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - delete
- apiGroups:
  - apps
  resources:
  - replicasets/status
  verbs:
  - patch
- apiGroups:
  - ''
  resources:
  - replicationcontrollers/status
  verbs:
  - patch
- apiGroups:
  - apps
  resources:
  - statefulsets/status
  verbs:
  - patch
- apiGroups:
  - apps
  resources:
  - daemonsets/status
  verbs:
  - patch
- apiGroups:
  - batch
  resources:
  - jobs/status
  verbs:
  - patch
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterroles
  verbs:
  - bind
  resourceNames:
  {{- range .Values.clusterRoles }}
  - {{ quote . }}
  {{- end }}
  - allotment:namespace-owner
  - allotment:namespace-creator
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterroles
  verbs:
  - bind
  resourceNames:
  - allotment:copier:secrets
  - allotment:copier:objects
  - allotment:source:secrets
  - allotment:source:configmaps
- apiGroups:
  - ''
  resources:
  - serviceaccounts
  verbs:
  - get
  - patch
  resourceNames:
  - default
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - get
  - update
  resourceNames:
  - allotment
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingwebhookconfigurations
  verbs:
  - get
  - update
  resourceNames:
  - allotment
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - create
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
  resourceNames:
  - tenants.allotment.dev
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: allotment:worker
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: allotment:worker
subjects:
- kind: ServiceAccount
  name: allotment-worker
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: allotment:worker
  namespace: {{ quote .Release.Namespace }}
rules:
- apiGroups:
  - ''
  resources:
  - secrets
  verbs:
  - get
  resourceNames:
  - allotment-webhook-tls
- apiGroups:
  - ''
  resources:
  - configmaps
  verbs:
  - create
- apiGroups:
  - ''
  resources:
  - configmaps
  verbs:
  - get
  - update
  resourceNames:
  - allotment-database
- apiGroups:
  - ''
  resources:
  - serviceaccounts
  verbs:
  - impersonate
  resourceNames:
  - allotment-copier
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: allotment:worker
  namespace: {{ quote .Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: allotment:worker
subjects:
- kind: ServiceAccount
  name: allotment-worker
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: allotment-watcher
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allotment:watcher
rules:
- apiGroups:
  - allotment.dev
  resources:
  - tenants
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - resourcequotas
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - limitranges
  verbs:
  - list
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - list
  - watch
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - rolebindings
  verbs:
  - list
  - watch
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterroles
  verbs:
  - list
  - watch
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterrolebindings
  verbs:
  - list
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingadmissionpolicies
  verbs:
  - list
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingadmissionpolicybindings
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - persistentvolumes
  verbs:
  - list
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingresses
  verbs:
  - list
  - watch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - gateways
  verbs:
  - list
  - watch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - listenersets
  verbs:
  - list
  - watch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - httproutes
  verbs:
  - list
  - watch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - grpcroutes
  verbs:
  - list
  - watch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - tlsroutes
  verbs:
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - deviceclasses
  verbs:
  - list
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
- apiGroups:
  - apps
  resources:
  - replicasets
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - replicationcontrollers
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - statefulsets
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - list
  - watch
{{- range .Values.countedKinds }}
- apiGroups:
  - {{ splitList "." . | rest | join "." | quote }}
  resources:
  - {{ splitList "." . | first | quote }}
  verbs:
  - list
  - watch
{{- end }}
- apiGroups:
  - ''
  resources:
  - configmaps
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - serviceaccounts
  verbs:
  - list
  - watch
{{- range .Values.objectKinds }}
- apiGroups:
  - {{ splitList "." . | rest | join "." | quote }}
  resources:
  - {{ splitList "." . | first | quote }}
  verbs:
  - list
  - watch
{{- end }}
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - list
  - watch
  resourceNames:
  - allotment
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingwebhookconfigurations
  verbs:
  - list
  - watch
  resourceNames:
  - allotment
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - services
  verbs:
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - persistentvolumeclaims
  verbs:
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaims
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: allotment:watcher
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: allotment:watcher
subjects:
- kind: ServiceAccount
  name: allotment-watcher
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: allotment:watcher
  namespace: {{ quote .Release.Namespace }}
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - update
  resourceNames:
  - allotment-watcher
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - patch
  resourceNames:
  - allotment-ledger
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: allotment:watcher
  namespace: {{ quote .Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: allotment:watcher
subjects:
- kind: ServiceAccount
  name: allotment-watcher
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: allotment-webhook
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allotment:webhook
rules:
- apiGroups:
  - allotment.dev
  resources:
  - tenants
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - node.k8s.io
  resources:
  - runtimeclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - storage.k8s.io
  resources:
  - storageclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingressclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - gatewayclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - persistentvolumes
  verbs:
  - get
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - get
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
- apiGroups:
  - ''
  resources:
  - services
  verbs:
  - get
- apiGroups:
  - ''
  resources:
  - persistentvolumeclaims
  verbs:
  - get
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
- apiGroups:
  - resource.k8s.io
  resources:
  - deviceclasses
  verbs:
  - list
- apiGroups:
  - ''
  resources:
  - resourcequotas
  verbs:
  - list
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - rolebindings
  verbs:
  - list
  - watch
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterrolebindings
  verbs:
  - list
  - watch
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - get
  - list
  - watch
  resourceNames:
  - allotment
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingwebhookconfigurations
  verbs:
  - get
  - list
  - watch
  resourceNames:
  - allotment
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: allotment:webhook
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: allotment:webhook
subjects:
- kind: ServiceAccount
  name: allotment-webhook
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: allotment:webhook
  namespace: {{ quote .Release.Namespace }}
rules:
- apiGroups:
  - ''
  resources:
  - secrets
  verbs:
  - get
  resourceNames:
  - allotment-webhook-tls
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - patch
  resourceNames:
  - allotment-ledger
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: allotment:webhook
  namespace: {{ quote .Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: allotment:webhook
subjects:
- kind: ServiceAccount
  name: allotment-webhook
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: allotment-gateway
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allotment:gateway
rules:
- apiGroups:
  - allotment.dev
  resources:
  - tenants
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - node.k8s.io
  resources:
  - runtimeclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - storage.k8s.io
  resources:
  - storageclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - networking.k8s.io
  resources:
  - ingressclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - gateway.networking.k8s.io
  resources:
  - gatewayclasses
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterroles
  verbs:
  - get
  resourceNames:
  {{- range .Values.clusterRoles }}
  - {{ quote . }}
  {{- end }}
  - allotment:namespace-owner
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: allotment:gateway
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: allotment:gateway
subjects:
- kind: ServiceAccount
  name: allotment-gateway
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allotment:enforcement-off
rules:
- apiGroups:
  - allotment.dev
  resources:
  - enforcement
  verbs:
  - switch-off
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: allotment-metrics
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allotment:metrics-reader
rules:
- nonResourceURLs:
  - /metrics
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: allotment:metrics-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: allotment:metrics-reader
subjects:
- kind: ServiceAccount
  name: allotment-metrics
  namespace: {{ quote .Release.Namespace }}
{{- if not .Values.certManager.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: allotment:worker:certificate
  namespace: {{ quote .Release.Namespace }}
rules:
- apiGroups:
  - ''
  resources:
  - secrets
  verbs:
  - create
- apiGroups:
  - ''
  resources:
  - secrets
  verbs:
  - update
  resourceNames:
  - allotment-webhook-tls
{{- end }}
{{- if not .Values.certManager.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: allotment:worker:certificate
  namespace: {{ quote .Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: allotment:worker:certificate
subjects:
- kind: ServiceAccount
  name: allotment-worker
  namespace: {{ quote .Release.Namespace }}
{{- end }}
{{- if .Values.customRules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allotment:worker:custom-rules
rules:
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingadmissionpolicies
  verbs:
  - create
  - update
  - delete
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingadmissionpolicybindings
  verbs:
  - create
  - update
  - delete
{{- end }}
{{- if .Values.customRules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: allotment:worker:custom-rules
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: allotment:worker:custom-rules
subjects:
- kind: ServiceAccount
  name: allotment-worker
  namespace: {{ quote .Release.Namespace }}
{{- end }}
{{- if .Values.countAnyKind }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allotment:watcher:counting
rules:
- apiGroups:
  - '*'
  resources:
  - '*'
  verbs:
  - list
  - watch
{{- end }}
{{- if .Values.countAnyKind }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: allotment:watcher:counting
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: allotment:watcher:counting
subjects:
- kind: ServiceAccount
  name: allotment-watcher
  namespace: {{ quote .Release.Namespace }}
{{- end }}
{{- if (.Values.scheduler).enabled }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: allotment-scheduler
  namespace: {{ quote .Release.Namespace }}
{{- end }}
{{- if (.Values.scheduler).enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: allotment:kube-scheduler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:kube-scheduler
subjects:
- kind: ServiceAccount
  name: allotment-scheduler
  namespace: {{ quote .Release.Namespace }}
{{- end }}
{{- if (.Values.scheduler).enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: allotment:volume-scheduler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:volume-scheduler
subjects:
- kind: ServiceAccount
  name: allotment-scheduler
  namespace: {{ quote .Release.Namespace }}
{{- end }}
{{- if (.Values.scheduler).enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: allotment:scheduler:worker
  namespace: {{ quote .Release.Namespace }}
rules:
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - get
  - update
  resourceNames:
  - allotment-scheduler
{{- end }}
{{- if (.Values.scheduler).enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: allotment:scheduler:worker
  namespace: {{ quote .Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: allotment:scheduler:worker
subjects:
- kind: ServiceAccount
  name: allotment-worker
  namespace: {{ quote .Release.Namespace }}
{{- end }}
{{- if (.Values.scheduler).enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: allotment:scheduler:watcher
  namespace: {{ quote .Release.Namespace }}
rules:
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - list
  - watch
  resourceNames:
  - allotment-scheduler
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - list
  - watch
  resourceNames:
  - allotment-scheduler
{{- end }}
{{- if (.Values.scheduler).enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: allotment:scheduler:watcher
  namespace: {{ quote .Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: allotment:scheduler:watcher
subjects:
- kind: ServiceAccount
  name: allotment-watcher
  namespace: {{ quote .Release.Namespace }}
{{- end }}
{{- if (.Values.scheduler).enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: allotment:scheduler:scheduler
  namespace: {{ quote .Release.Namespace }}
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - get
  - update
  resourceNames:
  - allotment-scheduler
{{- end }}
{{- if (.Values.scheduler).enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: allotment:scheduler:scheduler
  namespace: {{ quote .Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: allotment:scheduler:scheduler
subjects:
- kind: ServiceAccount
  name: allotment-scheduler
  namespace: {{ quote .Release.Namespace }}
{{- end }}
