{{- if .Capabilities.APIVersions.Has "project.openshift.io/v1" }}
{{- fail "OpenShift is not supported: it creates each requested project with a privileged account, so anyone could have namespaces outside their tenant's limits" }}
{{- end }}
