{{- if .Capabilities.APIVersions.Has "project.openshift.io/v1" }}
{{- fail "OpenShift is not supported: it creates each requested project as an operator, so anyone could have namespaces outside their tenant's limits" }}
{{- end }}
