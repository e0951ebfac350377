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
    - operations:
      - CREATE
      - UPDATE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - configmaps
      scope: '*'
    - operations:
      - UPDATE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - endpoints
      scope: '*'
    - operations:
      - CREATE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - events
      scope: '*'
    - operations:
      - CREATE
      - DELETE
      - UPDATE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - limitranges
      scope: '*'
    - operations:
      - CREATE
      - DELETE
      - UPDATE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - namespaces
      scope: '*'
    - operations:
      - UPDATE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - persistentvolumeclaims
      scope: '*'
    - operations:
      - UPDATE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - persistentvolumes
      scope: '*'
    - operations:
      - DELETE
      - UPDATE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - pods
      scope: '*'
    - operations:
      - UPDATE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - replicationcontrollers/status
      scope: '*'
    - operations:
      - CREATE
      - DELETE
      - UPDATE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - resourcequotas
      scope: '*'
    - operations:
      - CREATE
      - UPDATE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - secrets
      scope: '*'
    - operations:
      - UPDATE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - serviceaccounts
      scope: '*'
    - operations:
      - UPDATE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - services
      scope: '*'
    - operations:
      - UPDATE
      apiGroups:
      - admissionregistration.k8s.io
      apiVersions:
      - '*'
      resources:
      - mutatingwebhookconfigurations
      scope: '*'
    - operations:
      - UPDATE
      apiGroups:
      - admissionregistration.k8s.io
      apiVersions:
      - '*'
      resources:
      - validatingwebhookconfigurations
      scope: '*'
    - operations:
      - UPDATE
      apiGroups:
      - apps
      apiVersions:
      - '*'
      resources:
      - daemonsets/status
      scope: '*'
    - operations:
      - UPDATE
      apiGroups:
      - apps
      apiVersions:
      - '*'
      resources:
      - deployments
      scope: '*'
    - operations:
      - UPDATE
      apiGroups:
      - apps
      apiVersions:
      - '*'
      resources:
      - replicasets/status
      scope: '*'
    - operations:
      - UPDATE
      apiGroups:
      - apps
      apiVersions:
      - '*'
      resources:
      - statefulsets/status
      scope: '*'
    - operations:
      - DELETE
      apiGroups:
      - batch
      apiVersions:
      - '*'
      resources:
      - jobs
      scope: '*'
    - operations:
      - UPDATE
      apiGroups:
      - batch
      apiVersions:
      - '*'
      resources:
      - jobs/status
      scope: '*'
    - operations:
      - UPDATE
      apiGroups:
      - discovery.k8s.io
      apiVersions:
      - '*'
      resources:
      - endpointslices
      scope: '*'
    - operations:
      - CREATE
      - DELETE
      - UPDATE
      apiGroups:
      - networking.k8s.io
      apiVersions:
      - '*'
      resources:
      - networkpolicies
      scope: '*'
    - operations:
      - CREATE
      - DELETE
      - UPDATE
      apiGroups:
      - rbac.authorization.k8s.io
      apiVersions:
      - '*'
      resources:
      - clusterrolebindings
      scope: '*'
    - operations:
      - CREATE
      - DELETE
      - UPDATE
      apiGroups:
      - rbac.authorization.k8s.io
      apiVersions:
      - '*'
      resources:
      - clusterroles
      scope: '*'
    - operations:
      - CREATE
      - DELETE
      - UPDATE
      apiGroups:
      - rbac.authorization.k8s.io
      apiVersions:
      - '*'
      resources:
      - rolebindings
      scope: '*'
  matchConditions:
  - name: worker
    expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  validations:
  - expression: '!(request.resource.resource in ["namespaces"]) || ((oldObject != null && oldObject.metadata.?labels[?''allotment.dev/tenant''].hasValue()) || (object != null && object.metadata.?labels[?''allotment.dev/tenant''].hasValue()))'
    message: Allotment's worker may write only tenants' namespaces
    reason: Forbidden
  - expression: '!(request.resource.resource in ["namespaces"]) || ((oldObject != null && oldObject.metadata.?labels[?''allotment.dev/tenant''].hasValue()) || !(variables.name.startsWith(''kube-'') || variables.name == ''{{ .Release.Namespace }}'' || (variables.protected != '''' && variables.name.matches(variables.protected))))'
    message: Allotment's worker may not put a protected namespace in a tenant
    reason: Forbidden
  - expression: '!(request.?namespace.orValue('''') != '''' && !(request.resource.resource in ["namespaces", "secrets", "configmaps", "deployments", "events"])) || ((namespaceObject != null && namespaceObject.metadata.?labels[?''allotment.dev/tenant''].hasValue()) || (object == null && oldObject.metadata.?labels[?''app.kubernetes.io/managed-by''].orValue('''') == ''allotment'') || (request.resource.resource in ["pods", "jobs"] && oldObject.metadata.?labels[?''allotment.dev/asleep''].hasValue()))'
    message: Allotment's worker may write only in tenants' namespaces
    reason: Forbidden
  - expression: '!(request.resource.resource in ["secrets"] && !((namespaceObject != null && namespaceObject.metadata.?labels[?''allotment.dev/tenant''].hasValue()) && has(namespaceObject.metadata.deletionTimestamp))) || (request.namespace == ''{{ .Release.Namespace }}'' && variables.name == ''allotment-webhook-tls'' && object.type == ''kubernetes.io/tls'')'
    message: Allotment's worker may write no Secret but the webhook's certificate
    reason: Forbidden
  - expression: '!(request.resource.resource in ["configmaps"] && !((namespaceObject != null && namespaceObject.metadata.?labels[?''allotment.dev/tenant''].hasValue()) && has(namespaceObject.metadata.deletionTimestamp))) || (request.namespace == ''{{ .Release.Namespace }}'' && variables.name == ''allotment-database'')'
    message: Allotment's worker may write no ConfigMap but the database's marker
    reason: Forbidden
  - expression: '!(request.resource.resource in ["deployments"] && !((namespaceObject != null && namespaceObject.metadata.?labels[?''allotment.dev/tenant''].hasValue()) && has(namespaceObject.metadata.deletionTimestamp))) || (request.namespace == ''{{ .Release.Namespace }}'' && variables.name == ''allotment-scheduler'' && [object.?spec, oldObject.?spec].all(p, p.orValue({}).all(k, k == ''template'' || object.?spec[?k] == oldObject.?spec[?k])) && [object.spec.?template, oldObject.spec.?template].all(p, p.orValue({}).all(k, k == ''metadata'' || object.spec.?template[?k] == oldObject.spec.?template[?k])) && [object.spec.template.?metadata, oldObject.spec.template.?metadata].all(p, p.orValue({}).all(k, k == ''annotations'' || object.spec.template.?metadata[?k] == oldObject.spec.template.?metadata[?k])) && [object.spec.template.metadata.?annotations, oldObject.spec.template.metadata.?annotations].all(p, p.orValue({}).all(k, k == ''allotment.dev/configuration'' || object.spec.template.metadata.?annotations[?k] == oldObject.spec.template.metadata.?annotations[?k])))'
    message: Allotment's worker may change nothing in a Deployment but the scheduler's configuration
    reason: Forbidden
  - expression: '!(request.resource.resource in ["serviceaccounts"] && !((namespaceObject != null && namespaceObject.metadata.?labels[?''allotment.dev/tenant''].hasValue()) && has(namespaceObject.metadata.deletionTimestamp))) || (!(object.metadata.?labels != oldObject.metadata.?labels || object.?secrets != oldObject.?secrets || object.?automountServiceAccountToken != oldObject.?automountServiceAccountToken) && [object.metadata.?annotations, oldObject.metadata.?annotations].all(p, p.orValue({}).all(k, k == ''allotment.dev/pull-secrets'' || object.metadata.?annotations[?k] == oldObject.metadata.?annotations[?k])))'
    message: Allotment's worker may change nothing in a service account but its pull secrets
    reason: Forbidden
  - expression: '!(request.resource.resource in ["events"]) || (request.namespace == ''{{ .Release.Namespace }}'' || (request.namespace == ''default'' && object.involvedObject.kind == ''Tenant'') || ((namespaceObject != null && namespaceObject.metadata.?labels[?''allotment.dev/tenant''].hasValue()) && object.involvedObject.kind == ''Namespace''))'
    message: Allotment's worker may report only on Tenants, on their namespaces and on its own namespace
    reason: Forbidden
  - expression: '!(request.resource.resource in ["clusterroles"]) || ([''allotment:tenant:'', ''allotment:owner-of:''].exists(p, variables.name.startsWith(p)) && (object == null || (!has(object.aggregationRule) && (!has(object.rules) || object.rules == null || object.rules.all(r, has(r.resourceNames) && (r.resources == [''tenants/namespaces''] || r.resources.all(k, k in [''tenants'', ''namespaces'']) && r.verbs.all(v, v in [''get'', ''list'', ''watch''])))))))'
    message: Allotment's worker may write no ClusterRole but those that let a tenant read its own objects
    reason: Forbidden
  - expression: '!(request.resource.resource in ["clusterrolebindings"]) || (([''allotment:tenant:'', ''allotment:owner-of:''].exists(p, variables.name.startsWith(p)) || variables.name.startsWith(''allotment:owners:'')) && (object == null || object.roleRef.name == ([''allotment:tenant:'', ''allotment:owner-of:''].exists(p, variables.name.startsWith(p)) ? variables.name : ''allotment:namespace-creator'')) || (object == null && variables.name == ''allotment:enforcement-off''))'
    message: Allotment's worker may bind no role cluster-wide but a tenant's own
    reason: Forbidden
  - expression: '!(request.resource.resource in ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"]) || (object.webhooks.map(w, [dyn(w.name), dyn(w.?rules), dyn(w.?matchConditions), dyn(w.?namespaceSelector), dyn(w.?objectSelector), dyn(w.failurePolicy), dyn(w.matchPolicy), dyn(w.sideEffects), dyn(w.timeoutSeconds), dyn(w.admissionReviewVersions), dyn(w.?reinvocationPolicy), dyn(w.clientConfig.?service.?namespace), dyn(w.clientConfig.?service.?name), dyn(w.clientConfig.?service.?port)]) == oldObject.webhooks.map(w, [dyn(w.name), dyn(w.?rules), dyn(w.?matchConditions), dyn(w.?namespaceSelector), dyn(w.?objectSelector), dyn(w.failurePolicy), dyn(w.matchPolicy), dyn(w.sideEffects), dyn(w.timeoutSeconds), dyn(w.admissionReviewVersions), dyn(w.?reinvocationPolicy), dyn(w.clientConfig.?service.?namespace), dyn(w.clientConfig.?service.?name), dyn(w.clientConfig.?service.?port)]))'
    message: Allotment's worker may change only the CA bundles and the path secret of the webhook configurations
    reason: Forbidden
  - expression: '!(request.resource.resource in ["pods", "services", "persistentvolumeclaims"] && object != null) || (object.spec == oldObject.spec || (request.resource.resource in ["pods"] && (has(oldObject.spec.schedulingGates) && [object.?spec, oldObject.?spec].all(p, p.orValue({}).all(k, k == ''schedulingGates'' || object.?spec[?k] == oldObject.?spec[?k]))) && object.spec.?schedulingGates.orValue([]).map(g, g.name) == oldObject.spec.schedulingGates.map(g, g.name).filter(n, n != ''allotment.dev/asleep'')))'
    message: Allotment's worker may change only this object's metadata
    reason: Forbidden
  - expression: '!(request.resource.resource in ["persistentvolumes"]) || (object.spec == oldObject.spec || [object.spec, oldObject.spec].all(s, (!has(s.claimRef) || s.claimRef.name == ''allotment:kept-for-its-tenant'') && s.all(k, k == ''claimRef'' || object.spec[?k] == oldObject.spec[?k])))'
    message: Allotment's worker may change only this object's metadata, and its own placeholder for a claim
    reason: Forbidden
  - expression: '!(request.resource.resource in ["mutatingwebhookconfigurations", "validatingwebhookconfigurations"]) || (object.webhooks.all(w, object.metadata.?annotations[?(''paths.allotment.dev/'' + w.name)] == oldObject.metadata.?annotations[?(''paths.allotment.dev/'' + w.name)] && (w.clientConfig.?url.orValue(w.clientConfig.?service.?path.orValue('''')).startsWith("") && w.clientConfig.?url.orValue(w.clientConfig.?service.?path.orValue('''')).substring(size("")).matches(''^/[0-9a-f]{32}'' + object.metadata.?annotations[?(''paths.allotment.dev/'' + w.name)].orValue('''') + ''$'') || oldObject.webhooks.exists(o, o.name == w.name && o.clientConfig.?url.orValue(o.clientConfig.?service.?path.orValue('''')) == w.clientConfig.?url.orValue(w.clientConfig.?service.?path.orValue(''''))))))'
    message: Allotment's worker may change only the secret in a webhook's path
    reason: Forbidden
  - expression: '!(request.resource.resource in ["pods"] && object == null) || (namespaceObject.metadata.?labels[?''allotment.dev/asleep''].hasValue() && oldObject.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false)))'
    message: Allotment's worker may delete only pods that have a controller, in a sleeping namespace
    reason: Forbidden
  - expression: '!(request.resource.resource in ["jobs"] && object == null) || ((request.resource.resource in ["pods", "jobs"] && oldObject.metadata.?labels[?''allotment.dev/asleep''].hasValue()) && oldObject.spec.suspend && oldObject.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false) && o.kind == ''CronJob''))'
    message: Allotment's worker may delete only the Jobs that a CronJob made while its namespace slept
    reason: Forbidden
  - expression: '!(request.resource.resource in ["replicasets", "replicationcontrollers", "statefulsets", "daemonsets", "jobs"] && request.?subResource.orValue('''') == ''status'') || (!(object.?status != oldObject.?status || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?finalizers != oldObject.metadata.?finalizers || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences) && [object.metadata.?annotations, oldObject.metadata.?annotations].all(p, p.orValue({}).all(k, k == ''allotment.dev/retried-at'' || object.metadata.?annotations[?k] == oldObject.metadata.?annotations[?k])))'
    message: Allotment's worker may change nothing in a workload but the annotation allotment.dev/retried-at
    reason: Forbidden
  variables:
  - name: name
    expression: '(object != null ? object : oldObject).metadata.name'
  - name: protected
    expression: {{ toRawJson .Values.protectedNamespaceRegex | quote }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: allotment-worker
spec:
  policyName: allotment-worker
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: allotment-copier
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - operations:
      - CREATE
      - UPDATE
      - DELETE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - secrets
      scope: Namespaced
    - operations:
      - CREATE
      - UPDATE
      - DELETE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - configmaps
      scope: Namespaced
{{- range .Values.objectKinds }}
    - operations:
      - CREATE
      - UPDATE
      - DELETE
      apiGroups:
      - {{ splitList "." . | rest | join "." | quote }}
      apiVersions:
      - '*'
      resources:
      - {{ splitList "." . | first | quote }}
      scope: Namespaced
{{- end }}
  matchConditions:
  - name: copier
    expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:allotment-copier'
  validations:
  - expression: namespaceObject.metadata.?labels[?'allotment.dev/tenant'].hasValue()
    message: Allotment's copier may write only in tenants' namespaces
    reason: Forbidden
  - expression: '[object, oldObject].all(o, o == null || o.metadata.?annotations[?''allotment.dev/copied-to''].orValue('''') == request.namespace + ''/'' + o.metadata.name)'
    message: Allotment's copier may write only its own copies and objects
    reason: Forbidden
  - expression: request.resource.resource != 'secrets' || object == null || !(object.?type.orValue('') in ["kubernetes.io/service-account-token", "bootstrap.kubernetes.io/token"])
    message: Allotment's copier may not write a token
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: allotment-copier
spec:
  policyName: allotment-copier
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: allotment-copies
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector:
      matchExpressions:
      - key: allotment.dev/copied-for
        operator: Exists
    resourceRules:
    - operations:
      - UPDATE
      - DELETE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - secrets
      - configmaps
      scope: Namespaced
  matchConditions:
  - name: copy
    expression: oldObject.metadata.?annotations[?'allotment.dev/copied-from'].hasValue() && oldObject.metadata.?annotations[?'allotment.dev/copied-to'].orValue('') == request.namespace + '/' + oldObject.metadata.name
  - name: not-copier
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-copier'
  - name: not-cleaning-up
    expression: '!(request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller","system:serviceaccount:kube-system:generic-garbage-collector"])'
  - name: not-operator
    expression: {{ toRawJson .Values.deployers | printf "!(!(request.userInfo.username in %s) && authorizer.group('').resource('namespaces').check('update').allowed())" | quote }}
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  validations:
  - expression: object != null && !(object.?data != oldObject.?data || object.?binaryData != oldObject.?binaryData || object.?immutable != oldObject.?immutable || object.metadata.?labels[?'allotment.dev/copied-for'] != oldObject.metadata.?labels[?'allotment.dev/copied-for'] || object.metadata.?annotations[?'allotment.dev/copied-from'] != oldObject.metadata.?annotations[?'allotment.dev/copied-from'] || object.metadata.?annotations[?'allotment.dev/copied-to'] != oldObject.metadata.?annotations[?'allotment.dev/copied-to']) || !namespaceObject.metadata.?labels[?'allotment.dev/tenant'].hasValue()
    message: this is a copy that Allotment keeps
    reason: Forbidden
    messageExpression: '''this is a copy that Allotment keeps. Change its source in the namespace '' + variables.source + ", or take it out of the tenant''s copies"'
  variables:
  - name: source
    expression: oldObject.metadata.?annotations[?'allotment.dev/copied-from'].orValue('')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: allotment-copies
spec:
  policyName: allotment-copies
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: allotment-namespaces
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - operations:
      - CREATE
      - UPDATE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - namespaces
      - namespaces/status
      - namespaces/finalize
      scope: Cluster
  matchConditions:
  - name: for-a-person
    expression: '!(request.userInfo.username == ''system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'') || (request.operation == ''CREATE'' && object.metadata.?annotations[?''allotment.dev/requested-by''].orValue('''').contains(''"admin": false''))'
  - name: not-operator
    expression: {{ toRawJson .Values.deployers | printf "!(!(request.userInfo.username in %s) && authorizer.group('').resource('namespaces').check('update').allowed())" | quote }}
  validations:
  - expression: '!(request.operation == ''CREATE'') || (!(variables.labels[?''control-plane''].orValue('''') == ''true'' || variables.labels[?''kubernetes.azure.com/managedby''].orValue('''') == ''aks''))'
    messageExpression: '"the labels control-plane and kubernetes.azure.com/managedby are reserved for the cluster''s operators"'
    reason: Forbidden
  - expression: '!(variables.is_created_unchecked && variables.is_in_tenant) || (variables.tenant != '''' && authorizer.group(''allotment.dev'').resource(''tenants'').subresource(''namespaces'').name(variables.tenant).check(''create'').allowed())'
    messageExpression: request.userInfo.username + ' does not own a tenant named ' + variables.tenant + ', and while enforcement is off, only owners can create namespaces'
    reason: Forbidden
  - expression: '!(variables.is_created_unchecked) || (!object.metadata.?annotations[?''allotment.dev/requested-by''].orValue('''').contains(''"creator": true''))'
    messageExpression: '"while enforcement is off, only owners can create namespaces"'
    reason: Forbidden
  - expression: '!(variables.is_created_unchecked) || (variables.is_in_tenant ? (object.metadata.name + ''-'').startsWith(variables.tenant + ''-'') : !authorizer.group(''allotment.dev'').resource(''tenants'').subresource(''namespaces'').name(''*'').check(''create'').allowed())'
    messageExpression: '"while enforcement is off, a new namespace needs the label allotment.dev/tenant, and a name that starts with that tenant''s and a dash"'
    reason: Forbidden
  - expression: '!(variables.is_in_tenant && (!(request.operation == ''CREATE'') || variables.is_created_unchecked)) || (variables.forbidden == [])'
    messageExpression: '''owners cannot add, change or remove '' + variables.forbidden[0] + '' on a namespace'''
    reason: Forbidden
  - expression: '!(variables.is_in_tenant && (!(request.operation == ''CREATE'') || variables.is_created_unchecked)) || (variables.owner_references.all(r, r in (request.operation == ''CREATE'' ? [] : oldObject.metadata.?ownerReferences.orValue([]))))'
    messageExpression: '"a tenant''s namespace cannot have ownerReferences"'
    reason: Forbidden
  variables:
  - name: labels
    expression: object.metadata.?labels.orValue({})
  - name: annotations
    expression: object.metadata.?annotations.orValue({})
  - name: old_labels
    expression: 'request.operation == ''CREATE'' ? {} : oldObject.metadata.?labels.orValue({})'
  - name: old_annotations
    expression: 'request.operation == ''CREATE'' ? {} : oldObject.metadata.?annotations.orValue({})'
  - name: tenant
    expression: variables.labels[?'allotment.dev/tenant'].orValue('')
  - name: is_in_tenant
    expression: '''allotment.dev/tenant'' in variables.labels || ''allotment.dev/tenant'' in variables.old_labels'
  - name: is_created_unchecked
    expression: request.operation == 'CREATE' && !(!authorizer.serviceAccount('allotment-switch', 'enforcement').group('allotment.dev').resource('enforcement').check('switch-off').allowed() || authorizer.serviceAccount('allotment-switch', 'enforcement').group('allotment.dev').resource('enforcement').check('anything').allowed())
  - name: forbidden
    expression: (variables.labels.filter(k, !(k in variables.old_labels) || variables.old_labels[k] != variables.labels[k]) + variables.old_labels.filter(k, !(k in variables.labels)) + variables.annotations.filter(k, !(k in variables.old_annotations) || variables.old_annotations[k] != variables.annotations[k]) + variables.old_annotations.filter(k, !(k in variables.annotations))).filter(k, !(request.operation == 'CREATE' && (k in ['allotment.dev/tenant', 'allotment.dev/environment'] || (request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker' && k == 'allotment.dev/requested-by'))) && ((k.matches('^((control-plane|kubernetes[.]azure[.]com/managedby|capsule[.]clastix[.]io/tenant|runlevel|kubernetes[.]io/cluster-service|argocd[.]argoproj[.]io/managed-by)$|([^/]*[.])?(allotment[.]dev|pod-security[.]kubernetes[.]io|scheduler[.]alpha[.]kubernetes[.]io|resource[.]kubernetes[.]io|resource[.]k8s[.]io|addonmanager[.]kubernetes[.]io|kubernetes[.]azure[.]com|openshift[.]io|k8s[.]ovn[.]org|cattle[.]io|hnc[.]x-k8s[.]io|admission[.]gatekeeper[.]sh|iam[.]amazonaws[.]com)/)') && !(k in ["allotment.dev/expires","allotment.dev/stay"])) || ((k in variables.old_labels || k in variables.old_annotations) && variables.old_annotations[?'allotment.dev/stamped-keys'].orValue('').contains('"' + k + '"'))))
  - name: owner_references
    expression: object.metadata.?ownerReferences.orValue([])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: allotment-namespaces
spec:
  policyName: allotment-namespaces
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: allotment-protected
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - operations:
      - DELETE
      apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - namespaces
      scope: Cluster
  matchConditions:
  - name: protected
    expression: oldObject.metadata.?labels[?'allotment.dev/tenant'].hasValue() && oldObject.metadata.?labels[?'allotment.dev/protected'].hasValue()
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  validations:
  - expression: has(oldObject.metadata.deletionTimestamp)
    messageExpression: '''tenant '' + variables.tenant + '': environment '' + variables.environment + '' is protected, so delete namespace '' + variables.name + '' on its page in the portal, by typing its name'''
    reason: Forbidden
  variables:
  - name: tenant
    expression: oldObject.metadata.?labels[?'allotment.dev/tenant'].orValue('')
  - name: name
    expression: oldObject.metadata.name
  - name: environment
    expression: oldObject.metadata.?labels[?'allotment.dev/environment'].orValue('')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: allotment-protected
spec:
  policyName: allotment-protected
  validationActions:
  - Deny
