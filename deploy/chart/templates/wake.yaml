{{- /* Wakes the sleeping namespaces after an uninstall. These objects exist only while that runs. */}}
{{- define "allotment.afterUninstall" -}}
annotations:
  # Argo CD runs this as a PostDelete hook.
  helm.sh/hook: post-delete
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
  helm.sh/hook-weight: {{ quote . }}
{{- end }}
{{- /* Its pod is as small as the migration's, and is placed like it. */}}
{{- $root := dict "Values" (merge (dict "wake" .Values.migrate) .Values) "Release" .Release "Chart" .Chart }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "allotment.metadata" (list $root "wake") | nindent 2 }}
  {{- include "allotment.afterUninstall" 0 | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allotment:wake
  {{- include "allotment.afterUninstall" 0 | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [namespaces, pods], verbs: [list, patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: allotment:wake
  {{- include "allotment.afterUninstall" 1 | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "allotment:wake"}
subjects:
  - {kind: ServiceAccount, name: allotment-wake, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata: {{- include "allotment.metadata" (list $root "wake") | nindent 2 }}
  {{- include "allotment.afterUninstall" 2 | nindent 2 }}
spec:
  backoffLimit: 3
  template: {{- include "allotment.pod" (list $root "wake") | nindent 4 }}
          args: [--namespace, {{ quote .Release.Namespace }}]
