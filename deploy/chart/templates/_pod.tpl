{{/* Names are fixed, because one installation serves one cluster. Each helper takes (list $ process). */}}

{{- define "allotment.selector" -}}
app.kubernetes.io/name: allotment
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "allotment.metadata" -}}
{{- $root := index . 0 -}}
name: allotment-{{ index . 1 }}
namespace: {{ quote $root.Release.Namespace }}
labels:
  {{- include "allotment.selector" . | nindent 2 }}
  app.kubernetes.io/instance: {{ quote $root.Release.Name }}
  app.kubernetes.io/version: {{ quote $root.Chart.AppVersion }}
{{- end }}

{{- define "allotment.env" -}}
{{- $root := index . 0 }}{{ $process := index . 1 }}{{ $values := $root.Values }}
{{- $settings := dict
  "ALLOTMENT_NAMESPACE" $root.Release.Namespace
  "ALLOTMENT_PUBLIC_URL" $values.publicUrl
  "ALLOTMENT_CLUSTER_NAME" $values.clusterName
  "ALLOTMENT_LOG_LEVEL" $values.logLevel
  "ALLOTMENT_OIDC_ISSUER" $values.oidc.issuer
  "ALLOTMENT_OIDC_CLIENT_ID" $values.oidc.clientId
  "ALLOTMENT_CLUSTER_ROLES" (join "," $values.clusterRoles | default ",")
  "ALLOTMENT_DEPLOYERS" (join "," $values.deployers)
  "ALLOTMENT_PROTECTED_NAMESPACE_REGEX" $values.protectedNamespaceRegex
  "ALLOTMENT_CUSTOM_RULES" $values.customRules
  "ALLOTMENT_COUNTED_KINDS" (join "," $values.countedKinds | default ",")
  "ALLOTMENT_OBJECT_KINDS" (join "," $values.objectKinds | default ",")
  "ALLOTMENT_SOURCE_NAMESPACES" (join "," $values.sourceNamespaces)
  "ALLOTMENT_COUNT_ANY_KIND" $values.countAnyKind
  "ALLOTMENT_SCHEDULER" (($values.scheduler).enabled | default false)
  "ALLOTMENT_EXTERNAL_CERTIFICATE" $values.certManager.enabled
  "ALLOTMENT_GATEWAY_URL" (ternary $values.gateway.url "" $values.gateway.enabled)
}}
{{- if eq $process "web" }}
  {{- $_ := set $settings "ALLOTMENT_CLUSTER_CA_FILE" "/etc/allotment/cluster/ca.crt" }}
{{- end }}
{{- if eq $process "gateway" }}
  {{- $_ := set $settings "ALLOTMENT_GATEWAY_CERT_FILE" "/etc/allotment/gateway/tls.crt" }}
  {{- $_ := set $settings "ALLOTMENT_GATEWAY_KEY_FILE" "/etc/allotment/gateway/tls.key" }}
{{- end }}
{{- $readers := dict
  "secretKey" (list "web")
  "oidcClientSecret" (list "web")
  "databaseUrl" (list "web" "worker" "migrate")
  "redisUrl" (list "web" "worker" "watcher" "webhook")
  "ledgerUrl" (list "web" "worker" "watcher" "webhook")
  "emailUrl" (list "web" "worker")
  "noticeWebhookUrl" (list "web" "worker")
  "noticeWebhookSecret" (list "worker")
}}
{{- range $name, $value := $values.settings }}
  {{- if or (hasKey $settings $name) (hasKey $readers (trimPrefix "ALLOTMENT_" $name | lower | camelcase | untitle)) }}
    {{- fail (printf "settings.%s has a value of its own in values.yaml; set that one" $name) }}
  {{- end }}
  {{- $_ := set $settings $name (ternary $value (toJson $value) (kindIs "string" $value)) }}
{{- end -}}
- name: POD_IP
  valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}
{{- range $name, $value := $settings }}
{{- if toString $value }}
- {name: {{ $name }}, value: {{ quote $value }}}
{{- end }}
{{- end }}
{{- $secrets := $values.secrets }}
{{- if ($values.valkey).enabled }}
{{- $secrets = omit $secrets "redisUrl" }}
{{- if has $process $readers.redisUrl }}
- name: VALKEY_PASSWORD
  valueFrom: {secretKeyRef: {{ toJson $values.valkey.password }}}
- {name: ALLOTMENT_REDIS_URL, value: "redis://:$(VALKEY_PASSWORD)@allotment-valkey.{{ $root.Release.Namespace }}.svc:6379/0"}
{{- end }}
{{- end }}
{{- range $name, $secret := $secrets }}
{{- if and $secret.name (has $process (get $readers $name)) }}
- name: ALLOTMENT_{{ snakecase $name | upper }}
  valueFrom: {secretKeyRef: {{ toJson $secret }}}
{{- end }}
{{- end }}
{{- with $values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* Takes (list image defaultTag). */}}
{{- define "allotment.image" -}}
{{- $image := index . 0 }}
{{- if $image.digest }}{{ $image.repository }}@{{ $image.digest }}
{{- else }}{{ $image.repository }}:{{ $image.tag | default (index . 1) }}
{{- end }}
{{- end }}

{{- define "allotment.container" -}}
{{- $values := (index . 0).Values -}}
imagePullPolicy: {{ $values.image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources: {{ toJson (get $values (index . 1)).resources }}
{{- end }}

{{/* A pod's template, up to its volumes. */}}
{{- define "allotment.podWithoutContainers" -}}
{{- $root := index . 0 }}{{ $process := index . 1 }}{{ $values := $root.Values }}
{{- $own := get $values $process }}
{{- $pod := mergeOverwrite (deepCopy $values.pod) ($own.pod | default dict) }}
{{- $image := $values.image -}}
metadata:
  labels:
    {{- include "allotment.selector" . | nindent 4 }}
    {{- with $pod.labels }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- with $pod.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- if has $process (list "web" "migrate" "valkey") }}
  automountServiceAccountToken: false
  {{- else }}
  serviceAccountName: allotment-{{ $process }}
  {{- end }}
  # Service links would add variables that start with ALLOTMENT_, like the settings.
  enableServiceLinks: false
  {{- range $field := list "securityContext" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- with get $pod $field }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  {{- with $image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- if has $process (list "migrate" "wake") }}
  restartPolicy: Never
  {{- else }}
  terminationGracePeriodSeconds: 60
  topologySpreadConstraints:
    {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
    - topologyKey: {{ . }}
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "allotment.selector" (list $root $process) | nindent 10 }}
    {{- end }}
  {{- end }}
{{- end }}

{{/* A pod's template, up to its container's arguments. The calling template adds the rest. */}}
{{- define "allotment.pod" -}}
{{- $root := index . 0 }}{{ $process := index . 1 }}{{ $values := $root.Values }}
{{- $own := get $values $process }}{{ $image := $values.image -}}
{{ include "allotment.podWithoutContainers" . }}
  volumes:
    - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 64Mi}}
    {{- with $values.trustConfigMap }}
    - {name: trust, configMap: {name: {{ quote . }}}}
    {{- end }}
    {{- if eq $process "web" }}
    # It has no token of its own, and uses this CA only to have a scraper's token reviewed.
    - {name: cluster, configMap: {name: kube-root-ca.crt}}
    {{- end }}
    {{- if eq $process "gateway" }}
    - {name: certificate, secret: {secretName: {{ quote $own.tlsSecret }}}}
    {{- end }}
  containers:
    - name: {{ $process }}
      image: {{ include "allotment.image" (list $image $root.Chart.AppVersion) | quote }}
      {{- include "allotment.container" . | nindent 6 }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if $values.trustConfigMap }}
        - {name: trust, mountPath: /etc/allotment/trust, readOnly: true}
        {{- end }}
        {{- if eq $process "web" }}
        - {name: cluster, mountPath: /etc/allotment/cluster, readOnly: true}
        {{- end }}
        {{- if eq $process "gateway" }}
        - {name: certificate, mountPath: /etc/allotment/gateway, readOnly: true}
        {{- end }}
      env: {{- include "allotment.env" . | nindent 8 }}
      command: [allotment, {{ $process }}]
{{- end }}
