{{- with .Values.certManager }}
{{- if .enabled }}
{{- if not .issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "allotment.metadata" (list $ "webhook") | nindent 2 }}
spec:
  selfSigned: {}
---
{{- end }}
# The worker, not cert-manager's injector, copies ca.crt into the webhook configurations, because it keeps
# the former CA there until every replica has switched to the new certificate.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "allotment.metadata" (list $ "webhook") | nindent 2 }}
spec:
  secretName: allotment-webhook-tls
  subject: {organizations: [Allotment]}
  dnsNames: [allotment-webhook.{{ $.Release.Namespace }}.svc]
  privateKey: {algorithm: ECDSA, encoding: PKCS8, rotationPolicy: Always}
  issuerRef: {{ .issuerRef | default (dict "kind" "Issuer" "name" "allotment-webhook") | toJson }}
{{- end }}
{{- end }}
