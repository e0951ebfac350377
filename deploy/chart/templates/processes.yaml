{{- /* Each process's own port, if it has one, and the ports on which it is asked for /health and /ready. */}}
{{- $processes := dict
  "web" (dict "ports" (dict "http" 8000 "metrics" 9090) "health" "http" "ready" "http")
  "worker" (dict "ports" (dict "metrics" 9090) "health" "metrics" "ready" "metrics")
  "watcher" (dict "ports" (dict "metrics" 9090) "health" "metrics" "ready" "metrics")
  "webhook" (dict "ports" (dict "https" 9443 "metrics" 9090) "health" "metrics" "ready" "https")
}}
{{- if .Values.gateway.enabled }}
  {{- $_ := set $processes "gateway" (dict "ports" (dict "https" 8443 "metrics" 9090) "health" "https" "ready" "https") }}
{{- end }}
{{- define "allotment.probe" -}}
httpGet: {path: /{{ index . 0 }}, port: {{ index . 1 }}, scheme: {{ eq (index . 1) "https" | ternary "HTTPS" "HTTP" }}}
timeoutSeconds: 5
{{- end }}

{{- range $name, $process := $processes }}
{{- $own := get $.Values $name }}{{ $it := list $ $name }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "allotment.metadata" $it | nindent 2 }}
spec:
  {{- if hasKey $own "replicas" }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "allotment.selector" $it | nindent 6 }}
  template: {{- include "allotment.pod" $it | nindent 4 }}
          args:
            - {{ printf "--host=%s" $.Values.bindAddress | quote }}
            {{- range $port, $number := $process.ports }}
            - --{{ eq $port "metrics" | ternary "metrics-port" "port" }}={{ $number }}
            {{- end }}
            {{- with $own.processes }}
            - --processes={{ . }}
            {{- end }}
          ports:
            {{- range $port, $number := $process.ports }}
            - {name: {{ $port }}, containerPort: {{ $number }}, protocol: TCP}
            {{- end }}
          startupProbe: {{- include "allotment.probe" (list "health" $process.health) | nindent 12 }}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe: {{- include "allotment.probe" (list "health" $process.health) | nindent 12 }}
            periodSeconds: 10
            failureThreshold: 6
          readinessProbe: {{- include "allotment.probe" (list "ready" $process.ready) | nindent 12 }}
            periodSeconds: 5
          {{- if has $name (list "web" "gateway") }}
          # Keeps serving until the pod has left the Service's endpoints. The webhook waits by itself.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          {{- end }}
{{- if has $name (list "web" "webhook" "gateway") }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "allotment.metadata" $it | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "allotment.selector" $it | nindent 6 }}
{{- end }}
{{- end }}
