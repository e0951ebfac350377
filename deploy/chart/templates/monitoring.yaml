{{- with .Values.monitoring }}
{{- if .enabled }}
# Kubernetes fills in the token. The token may only get /metrics, because it is sent without TLS.
apiVersion: v1
kind: Secret
metadata: {{- include "allotment.metadata" (list $ "metrics") | nindent 2 }}
  annotations: {kubernetes.io/service-account.name: allotment-metrics}
type: kubernetes.io/service-account-token
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "allotment.metadata" (list $ "metrics") | nindent 2 }}
  {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: allotment}
  podMetricsEndpoints:
    - port: metrics
      authorization: {credentials: {name: allotment-metrics, key: token}}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "allotment.metadata" (list $ "alerts") | nindent 2 }}
  {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- $.Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- /* In parentheses, because `helm upgrade --reuse-values` from an older chart leaves it unset. */}}
{{- if (.dashboard).enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "allotment.metadata" (list $ "dashboard") | nindent 2 }}
  {{- with .dashboard.labels }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- with .dashboard.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
data:
  allotment.json: {{ $.Files.Get "files/dashboard.json" | toJson }}
{{- end }}
{{- end }}
