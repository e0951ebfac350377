# Made by `./dev chart` from worker/install/. Do not edit.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: allotment-worker
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - configmaps
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    - apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - endpoints
      operations:
      - UPDATE
      scope: '*'
    - apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - events
      operations:
      - CREATE
      scope: '*'
    - apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - limitranges
      operations:
      - CREATE
      - DELETE
      - UPDATE
      scope: '*'
    - apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - namespaces
      operations:
      - CREATE
      - DELETE
      - UPDATE
      scope: '*'
    - apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - persistentvolumeclaims
      operations:
      - UPDATE
      scope: '*'
    - apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - persistentvolumes
      operations:
      - UPDATE
      scope: '*'
    - apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - pods
      operations:
      - UPDATE
      scope: '*'
    - apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - resourcequotas
      operations:
      - CREATE
      - DELETE
      - UPDATE
      scope: '*'
    - apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - secrets
      operations:
      - CREATE
      - UPDATE
      scope: '*'
    - apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - services
      operations:
      - UPDATE
      scope: '*'
    - apiGroups:
      - admissionregistration.k8s.io
      apiVersions:
      - '*'
      resources:
      - mutatingwebhookconfigurations
      operations:
      - UPDATE
      scope: '*'
    - apiGroups:
      - admissionregistration.k8s.io
      apiVersions:
      - '*'
      resources:
      - validatingwebhookconfigurations
      operations:
      - UPDATE
      scope: '*'
    - apiGroups:
      - discovery.k8s.io
      apiVersions:
      - '*'
      resources:
      - endpointslices
      operations:
      - UPDATE
      scope: '*'
    - apiGroups:
      - networking.k8s.io
      apiVersions:
      - '*'
      resources:
      - networkpolicies
      operations:
      - CREATE
      - DELETE
      - UPDATE
      scope: '*'
    - apiGroups:
      - rbac.authorization.k8s.io
      apiVersions:
      - '*'
      resources:
      - clusterrolebindings
      operations:
      - CREATE
      - DELETE
      - UPDATE
      scope: '*'
    - apiGroups:
      - rbac.authorization.k8s.io
      apiVersions:
      - '*'
      resources:
      - clusterroles
      operations:
      - CREATE
      - DELETE
      - UPDATE
      scope: '*'
    - apiGroups:
      - rbac.authorization.k8s.io
      apiVersions:
      - '*'
      resources:
      - rolebindings
      operations:
      - CREATE
      - DELETE
      - UPDATE
      scope: '*'
  matchConditions:
  - name: worker
    expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  variables:
  - name: name
    expression: '(object != null ? object : oldObject).metadata.name'
  - name: protected
    expression: {{ toRawJson .Values.protectedNamespaceRegex | quote }}
  validations:
  - expression: '!(request.resource.resource in ["namespaces"]) || ((oldObject != null && oldObject.metadata.?labels[?''allotment.dev/tenant''].hasValue()) || (object != null && object.metadata.?labels[?''allotment.dev/tenant''].hasValue()))'
    message: Allotment's worker may write only tenants' namespaces
    reason: Forbidden
  - expression: '!(request.resource.resource in ["namespaces"]) || ((oldObject != null && oldObject.metadata.?labels[?''allotment.dev/tenant''].hasValue()) || !(variables.name.startsWith(''kube-'') || variables.name == ''{{ .Release.Namespace }}'' || (variables.protected != '''' && variables.name.matches(variables.protected))))'
    message: Allotment's worker may not put a protected namespace in a tenant
    reason: Forbidden
  - expression: '!(request.?namespace.orValue('''') != '''' && !(request.resource.resource in ["namespaces", "secrets", "configmaps", "events"])) || ((namespaceObject != null && namespaceObject.metadata.?labels[?''allotment.dev/tenant''].hasValue()) || (object == null && oldObject.metadata.?labels[?''app.kubernetes.io/managed-by''].orValue('''') == ''allotment''))'
    message: Allotment's worker may write only in tenants' namespaces
    reason: Forbidden
  - expression: '!(request.resource.resource in ["secrets"]) || (request.namespace == ''{{ .Release.Namespace }}'' && variables.name == ''allotment-webhook-tls'' && object.type == ''kubernetes.io/tls'')'
    message: Allotment's worker may write no Secret but the webhook's certificate
    reason: Forbidden
  - expression: '!(request.resource.resource in ["configmaps"]) || (request.namespace == ''{{ .Release.Namespace }}'' && variables.name == ''allotment-database'')'
    message: Allotment's worker may write no ConfigMap but the database's marker
    reason: Forbidden
  - expression: '!(request.resource.resource in ["events"]) || (request.namespace == ''{{ .Release.Namespace }}'' || (request.namespace == ''default'' && object.involvedObject.kind == ''Tenant''))'
    message: Allotment's worker may report only on Tenants and on its own namespace
    reason: Forbidden
  - expression: '!(request.resource.resource in ["clusterroles"]) || (variables.name.startsWith(''allotment:tenant:'') && (object == null || (!has(object.aggregationRule) && (!has(object.rules) || object.rules == null || object.rules.all(r, has(r.resourceNames) && r.resources.all(k, k in [''tenants'', ''namespaces'']) && r.verbs.all(v, v in [''get'', ''list'', ''watch'']))))))'
    message: Allotment's worker may write no ClusterRole but those that let a tenant read its own objects
    reason: Forbidden
  - expression: '!(request.resource.resource in ["clusterrolebindings"]) || ((variables.name.startsWith(''allotment:tenant:'') || variables.name.startsWith(''allotment:owners:'')) && (object == null || object.roleRef.name == (variables.name.startsWith(''allotment:tenant:'') ? variables.name : ''allotment:namespace-creator'')) || (object == null && variables.name == ''allotment:enforcement-off''))'
    message: Allotment's worker may bind no role cluster-wide but a tenant's own
    reason: Forbidden
  - expression: '!(request.resource.resource in ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"]) || (object.webhooks.map(w, [dyn(w.name), dyn(w.?rules), dyn(w.?matchConditions), dyn(w.?namespaceSelector), dyn(w.?objectSelector), dyn(w.failurePolicy), dyn(w.matchPolicy), dyn(w.sideEffects), dyn(w.timeoutSeconds), dyn(w.admissionReviewVersions), dyn(w.?reinvocationPolicy), dyn(w.clientConfig.?service), dyn(w.clientConfig.?url)]) == oldObject.webhooks.map(w, [dyn(w.name), dyn(w.?rules), dyn(w.?matchConditions), dyn(w.?namespaceSelector), dyn(w.?objectSelector), dyn(w.failurePolicy), dyn(w.matchPolicy), dyn(w.sideEffects), dyn(w.timeoutSeconds), dyn(w.admissionReviewVersions), dyn(w.?reinvocationPolicy), dyn(w.clientConfig.?service), dyn(w.clientConfig.?url)]))'
    message: Allotment's worker may change only the CA bundles of the webhook registrations
    reason: Forbidden
  - expression: '!(request.resource.resource in ["persistentvolumes", "pods", "services", "persistentvolumeclaims"]) || (object.spec == oldObject.spec)'
    message: Allotment's worker may change only this object's metadata
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: allotment-worker
spec:
  policyName: allotment-worker
  validationActions:
  - Deny
