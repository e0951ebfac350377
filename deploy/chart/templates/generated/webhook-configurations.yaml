# Made by `./dev chart` from worker/install/. Do not edit.
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: allotment
  labels:
    admissions.enforcer/disabled: 'true'
  annotations:
    admissions.enforcer/disabled: 'true'
    paths.allotment.dev/label-namespaces.allotment.dev: /mutate/namespaces
    paths.allotment.dev/label-operators-namespaces.allotment.dev: /mutate/namespaces/operator
    paths.allotment.dev/check-namespaces.allotment.dev: /validate/namespaces
    paths.allotment.dev/fill-pods.allotment.dev: /mutate/objects
    paths.allotment.dev/fill-pod-metadata.allotment.dev: /mutate/objects
    paths.allotment.dev/fill-claims.allotment.dev: /mutate/objects
    paths.allotment.dev/fill-services.allotment.dev: /mutate/objects
    paths.allotment.dev/fill-endpoints.allotment.dev: /mutate/objects
    paths.allotment.dev/fill-ingresses.allotment.dev: /mutate/objects
    paths.allotment.dev/fill-gateways.allotment.dev: /mutate/objects
    paths.allotment.dev/gate-pods.allotment.dev: /mutate/objects
    paths.allotment.dev/skip-jobs.allotment.dev: /mutate/objects
webhooks:
- name: label-namespaces.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - namespaces
    scope: Cluster
  matchConditions:
  - name: not-operator
    expression: {{ toRawJson .Values.deployers | printf "!(!(request.userInfo.username in %s) && authorizer.group('').resource('namespaces').check('update').allowed())" | quote }}
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
- name: label-operators-namespaces.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - namespaces
    scope: Cluster
  matchConditions:
  - name: operator
    expression: {{ toRawJson .Values.deployers | printf "(!(request.userInfo.username in %s) && authorizer.group('').resource('namespaces').check('update').allowed())" | quote }}
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  objectSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
- name: check-namespaces.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - namespaces
    scope: Cluster
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - namespaces/status
    scope: Cluster
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - namespaces/finalize
    scope: Cluster
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: checked
    expression: 'request.operation == ''DELETE'' ? !(request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller","system:serviceaccount:kube-system:generic-garbage-collector"]) : (object.metadata.?labels[?''allotment.dev/tenant''] != oldObject.metadata.?labels[?''allotment.dev/tenant''] || object.metadata.?labels[?''allotment.dev/environment''] != oldObject.metadata.?labels[?''allotment.dev/environment''] || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations)'
  - name: not-operator
    expression: {{ toRawJson .Values.deployers | printf "!(!(request.userInfo.username in %s) && authorizer.group('').resource('namespaces').check('update').allowed())" | quote }}
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  objectSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
- name: fill-pods.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - pods
    scope: Namespaced
  matchConditions:
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/fills-pods
      operator: Exists
- name: fill-pod-metadata.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - pods
    scope: Namespaced
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: changes
    expression: oldObject == null || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/keeps-pod-metadata
      operator: Exists
- name: fill-claims.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - persistentvolumeclaims
    scope: Namespaced
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: changes
    expression: oldObject == null || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/fills-persistentvolumeclaims
      operator: Exists
- name: fill-services.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - services
    scope: Namespaced
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: changes
    expression: oldObject == null || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/fills-services
      operator: Exists
- name: fill-endpoints.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - endpoints
    scope: Namespaced
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - discovery.k8s.io
    apiVersions:
    - '*'
    resources:
    - endpointslices
    scope: Namespaced
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: changes
    expression: oldObject == null || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  timeoutSeconds: 2
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/fills-services
      operator: Exists
- name: fill-ingresses.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - networking.k8s.io
    apiVersions:
    - '*'
    resources:
    - ingresses
    scope: Namespaced
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: changes
    expression: oldObject == null || object.?spec != oldObject.?spec
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/fills-ingresses
      operator: Exists
- name: fill-gateways.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - gateway.networking.k8s.io
    apiVersions:
    - '*'
    resources:
    - gateways
    scope: Namespaced
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: changes
    expression: oldObject == null || object.?spec != oldObject.?spec
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/fills-gateways
      operator: Exists
- name: gate-pods.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - pods
    scope: Namespaced
  matchConditions:
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/asleep
      operator: Exists
    - key: allotment.dev/fills-pods
      operator: DoesNotExist
- name: skip-jobs.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    apiGroups:
    - batch
    apiVersions:
    - '*'
    resources:
    - jobs
    scope: Namespaced
  matchConditions:
  - name: scheduled
    expression: (request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:cronjob-controller"])
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/asleep
      operator: Exists
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: allotment
  labels:
    admissions.enforcer/disabled: 'true'
  annotations:
    admissions.enforcer/disabled: 'true'
    paths.allotment.dev/create-namespaces.allotment.dev: /validate/namespaces
    paths.allotment.dev/create-operators-namespaces.allotment.dev: /validate/namespaces/operator
    paths.allotment.dev/edit-namespaces.allotment.dev: /validate/namespaces
    paths.allotment.dev/adopt-namespaces.allotment.dev: /validate/namespaces/operator
    paths.allotment.dev/capsule-label.allotment.dev: /validate/namespaces
    paths.allotment.dev/workloads.allotment.dev: /validate/objects
    paths.allotment.dev/workload-updates.allotment.dev: /validate/objects
    paths.allotment.dev/workload-statuses.allotment.dev: /validate/objects
    paths.allotment.dev/pod-metadata.allotment.dev: /validate/objects
    paths.allotment.dev/bindings.allotment.dev: /validate/objects
    paths.allotment.dev/early-word.allotment.dev: /validate/workloads
    paths.allotment.dev/counted-secrets.allotment.dev: /validate/objects
    paths.allotment.dev/counted-configmaps.allotment.dev: /validate/objects
    paths.allotment.dev/counted-leases.allotment.dev: /validate/objects
    paths.allotment.dev/counted-endpoints.allotment.dev: /validate/objects
    paths.allotment.dev/counted-endpointslices.allotment.dev: /validate/objects
    paths.allotment.dev/counted-others.allotment.dev: /validate/objects
    paths.allotment.dev/stamped.allotment.dev: /validate/guards
    paths.allotment.dev/cordon.allotment.dev: /validate/guards
    paths.allotment.dev/cordon-vital.allotment.dev: /validate/guards
    paths.allotment.dev/volumes.allotment.dev: /validate/volumes
    paths.allotment.dev/termination.allotment.dev: /validate/termination
    paths.allotment.dev/tenants.allotment.dev: /validate/tenants
webhooks:
- name: create-namespaces.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - namespaces
    scope: Cluster
  matchConditions:
  - name: not-operator
    expression: {{ toRawJson .Values.deployers | printf "!(!(request.userInfo.username in %s) && authorizer.group('').resource('namespaces').check('update').allowed())" | quote }}
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
- name: create-operators-namespaces.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - namespaces
    scope: Cluster
  matchConditions:
  - name: operator
    expression: {{ toRawJson .Values.deployers | printf "(!(request.userInfo.username in %s) && authorizer.group('').resource('namespaces').check('update').allowed())" | quote }}
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  objectSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
- name: edit-namespaces.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - namespaces
    scope: Cluster
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - namespaces/status
    scope: Cluster
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - namespaces/finalize
    scope: Cluster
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
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: checked
    expression: 'request.operation == ''DELETE'' ? !(request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller","system:serviceaccount:kube-system:generic-garbage-collector"]) : (object.metadata.?labels[?''allotment.dev/tenant''] != oldObject.metadata.?labels[?''allotment.dev/tenant''] || object.metadata.?labels[?''allotment.dev/environment''] != oldObject.metadata.?labels[?''allotment.dev/environment''] || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences || object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations)'
  - name: not-operator
    expression: {{ toRawJson .Values.deployers | printf "!(!(request.userInfo.username in %s) && authorizer.group('').resource('namespaces').check('update').allowed())" | quote }}
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  objectSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
- name: adopt-namespaces.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - namespaces
    scope: Cluster
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - namespaces/status
    scope: Cluster
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - namespaces/finalize
    scope: Cluster
  matchConditions:
  - name: changes-ownership
    expression: object.metadata.?labels[?'allotment.dev/tenant'] != oldObject.metadata.?labels[?'allotment.dev/tenant'] || object.metadata.?labels[?'allotment.dev/environment'] != oldObject.metadata.?labels[?'allotment.dev/environment'] || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences
  - name: operator
    expression: {{ toRawJson .Values.deployers | printf "(!(request.userInfo.username in %s) && authorizer.group('').resource('namespaces').check('update').allowed())" | quote }}
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  objectSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
- name: capsule-label.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - namespaces
    scope: Cluster
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - namespaces/status
    scope: Cluster
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - namespaces/finalize
    scope: Cluster
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: outside-tenants
    expression: '!oldObject.metadata.?labels[?''allotment.dev/tenant''].hasValue()'
  - name: changes
    expression: object.metadata.?labels[?'capsule.clastix.io/tenant'] != oldObject.metadata.?labels[?'capsule.clastix.io/tenant']
  - name: not-operator
    expression: {{ toRawJson .Values.deployers | printf "!(!(request.userInfo.username in %s) && authorizer.group('').resource('namespaces').check('update').allowed())" | quote }}
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  objectSelector:
    matchExpressions:
    - key: capsule.clastix.io/tenant
      operator: Exists
- name: workloads.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - pods
    scope: Namespaced
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - services
    scope: Namespaced
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - persistentvolumeclaims
    scope: Namespaced
  - operations:
    - CREATE
    apiGroups:
    - networking.k8s.io
    apiVersions:
    - '*'
    resources:
    - ingresses
    scope: Namespaced
  - operations:
    - CREATE
    apiGroups:
    - gateway.networking.k8s.io
    apiVersions:
    - '*'
    resources:
    - gateways
    scope: Namespaced
  - operations:
    - CREATE
    apiGroups:
    - gateway.networking.k8s.io
    apiVersions:
    - '*'
    resources:
    - listenersets
    scope: Namespaced
  - operations:
    - CREATE
    apiGroups:
    - gateway.networking.k8s.io
    apiVersions:
    - '*'
    resources:
    - httproutes
    scope: Namespaced
  - operations:
    - CREATE
    apiGroups:
    - gateway.networking.k8s.io
    apiVersions:
    - '*'
    resources:
    - grpcroutes
    scope: Namespaced
  - operations:
    - CREATE
    apiGroups:
    - gateway.networking.k8s.io
    apiVersions:
    - '*'
    resources:
    - tlsroutes
    scope: Namespaced
  matchConditions:
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
- name: workload-updates.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - pods
    scope: Namespaced
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - services
    scope: Namespaced
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - persistentvolumeclaims
    scope: Namespaced
  - operations:
    - UPDATE
    apiGroups:
    - networking.k8s.io
    apiVersions:
    - '*'
    resources:
    - ingresses
    scope: Namespaced
  - operations:
    - UPDATE
    apiGroups:
    - gateway.networking.k8s.io
    apiVersions:
    - '*'
    resources:
    - gateways
    scope: Namespaced
  - operations:
    - UPDATE
    apiGroups:
    - gateway.networking.k8s.io
    apiVersions:
    - '*'
    resources:
    - listenersets
    scope: Namespaced
  - operations:
    - UPDATE
    apiGroups:
    - gateway.networking.k8s.io
    apiVersions:
    - '*'
    resources:
    - httproutes
    scope: Namespaced
  - operations:
    - UPDATE
    apiGroups:
    - gateway.networking.k8s.io
    apiVersions:
    - '*'
    resources:
    - grpcroutes
    scope: Namespaced
  - operations:
    - UPDATE
    apiGroups:
    - gateway.networking.k8s.io
    apiVersions:
    - '*'
    resources:
    - tlsroutes
    scope: Namespaced
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - pods/resize
    scope: Namespaced
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - pods/ephemeralcontainers
    scope: Namespaced
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: changes
    expression: object.?spec != oldObject.?spec || (request.resource.resource != 'pods' && (object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations))
  - name: not-waking
    expression: {{ toRawJson .Values.deployers | printf "!(request.resource.resource == 'pods' && (has(oldObject.spec.schedulingGates) && [object.?spec, oldObject.?spec].all(p, p.orValue({}).all(k, k == 'schedulingGates' || object.?spec[?k] == oldObject.?spec[?k]))) && !(object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations) ? (!(request.userInfo.username in %s) && authorizer.group('').resource('namespaces').check('update').allowed()) : false)" | quote }}
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
- name: workload-statuses.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - services/status
    scope: Namespaced
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - persistentvolumeclaims/status
    scope: Namespaced
  - operations:
    - UPDATE
    apiGroups:
    - networking.k8s.io
    apiVersions:
    - '*'
    resources:
    - ingresses/status
    scope: Namespaced
  matchConditions:
  - name: not-control-plane
    expression: '!((request.userInfo.username in ["system:kube-controller-manager","system:kube-scheduler","system:apiserver"]) || request.userInfo.username.startsWith(''system:node:'') || request.userInfo.username.startsWith(''system:serviceaccount:kube-system:''))'
  - name: changes
    expression: object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
- name: pod-metadata.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - pods
    scope: Namespaced
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: only-metadata
    expression: '!(object.?spec != oldObject.?spec) && (object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?annotations != oldObject.metadata.?annotations)'
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/keeps-pod-metadata
      operator: Exists
- name: bindings.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - pods/binding
    scope: Namespaced
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - bindings
    scope: Namespaced
  matchConditions:
  - name: not-scheduler
    expression: '!((request.userInfo.username in ["system:kube-scheduler","system:serviceaccount:{{ .Release.Namespace }}:allotment-scheduler"]))'
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/checks-bindings
      operator: Exists
- name: early-word.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - apps
    apiVersions:
    - '*'
    resources:
    - deployments
    scope: Namespaced
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - apps
    apiVersions:
    - '*'
    resources:
    - statefulsets
    scope: Namespaced
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - apps
    apiVersions:
    - '*'
    resources:
    - daemonsets
    scope: Namespaced
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - batch
    apiVersions:
    - '*'
    resources:
    - cronjobs
    scope: Namespaced
  - operations:
    - CREATE
    - UPDATE
    apiGroups:
    - batch
    apiVersions:
    - '*'
    resources:
    - jobs
    scope: Namespaced
  matchConditions:
  - name: not-control-plane
    expression: '!((request.userInfo.username in ["system:kube-controller-manager","system:kube-scheduler","system:apiserver"]) || request.userInfo.username.startsWith(''system:node:'') || request.userInfo.username.startsWith(''system:serviceaccount:kube-system:''))'
  - name: changes
    expression: oldObject == null || object.?spec != oldObject.?spec
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  timeoutSeconds: 2
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
- name: counted-secrets.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - secrets
    scope: Namespaced
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: not-must-have
    expression: '!((request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:service-account-controller","system:serviceaccount:kube-system:root-ca-cert-publisher"]) && (object.metadata.name in ["default","kube-root-ca.crt"]))'
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/counts-secrets
      operator: Exists
- name: counted-configmaps.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - configmaps
    scope: Namespaced
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: not-must-have
    expression: '!((request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:service-account-controller","system:serviceaccount:kube-system:root-ca-cert-publisher"]) && (object.metadata.name in ["default","kube-root-ca.crt"]))'
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/counts-configmaps
      operator: Exists
- name: counted-leases.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    apiGroups:
    - coordination.k8s.io
    apiVersions:
    - '*'
    resources:
    - leases
    scope: Namespaced
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: not-must-have
    expression: '!((request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:service-account-controller","system:serviceaccount:kube-system:root-ca-cert-publisher"]) && (object.metadata.name in ["default","kube-root-ca.crt"]))'
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/counts-leases
      operator: Exists
- name: counted-endpoints.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - endpoints
    scope: Namespaced
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: not-must-have
    expression: '!((request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:service-account-controller","system:serviceaccount:kube-system:root-ca-cert-publisher"]) && (object.metadata.name in ["default","kube-root-ca.crt"]))'
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/counts-endpoints
      operator: Exists
- name: counted-endpointslices.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    apiGroups:
    - discovery.k8s.io
    apiVersions:
    - '*'
    resources:
    - endpointslices
    scope: Namespaced
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: not-must-have
    expression: '!((request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:service-account-controller","system:serviceaccount:kube-system:root-ca-cert-publisher"]) && (object.metadata.name in ["default","kube-root-ca.crt"]))'
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/counts-endpointslices
      operator: Exists
- name: counted-others.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    apiGroups:
    - '*'
    apiVersions:
    - '*'
    resources:
    - '*'
    scope: Namespaced
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: not-must-have
    expression: '!((request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:service-account-controller","system:serviceaccount:kube-system:root-ca-cert-publisher"]) && (object.metadata.name in ["default","kube-root-ca.crt"]))'
  - name: no-other-entry
    expression: '!((request.resource.resource + (request.resource.group == '''' ? '''' : ''.'' + request.resource.group)) in ["namespaces","pods","services","persistentvolumeclaims","ingresses.networking.k8s.io","gateways.gateway.networking.k8s.io","listenersets.gateway.networking.k8s.io","httproutes.gateway.networking.k8s.io","grpcroutes.gateway.networking.k8s.io","tlsroutes.gateway.networking.k8s.io","secrets","configmaps","leases.coordination.k8s.io","endpoints","endpointslices.discovery.k8s.io","events","events.events.k8s.io","bindings","localsubjectaccessreviews.authorization.k8s.io"])'
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/counts-others
      operator: Exists
- name: stamped.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    - UPDATE
    - DELETE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - resourcequotas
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
    - limitranges
    scope: Namespaced
  - operations:
    - CREATE
    - UPDATE
    - DELETE
    apiGroups:
    - networking.k8s.io
    apiVersions:
    - '*'
    resources:
    - networkpolicies
    scope: Namespaced
  - operations:
    - CREATE
    - UPDATE
    - DELETE
    apiGroups:
    - rbac.authorization.k8s.io
    apiVersions:
    - '*'
    resources:
    - rolebindings
    scope: Namespaced
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: not-cleaning-up
    expression: '!(request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller","system:serviceaccount:kube-system:generic-garbage-collector"])'
  - name: not-operator
    expression: {{ toRawJson .Values.deployers | printf "!(!(request.userInfo.username in %s) && authorizer.group('').resource('namespaces').check('update').allowed())" | quote }}
  - name: ours
    expression: '[object, oldObject].exists(o, o != null && (o.metadata.name.startsWith(''allotment.'') || o.metadata.name.startsWith(''allotment:'') || o.metadata.?labels[?''app.kubernetes.io/managed-by''].orValue('''') == ''allotment''))'
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
- name: cordon.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    - UPDATE
    - DELETE
    apiGroups:
    - '*'
    apiVersions:
    - '*'
    resources:
    - '*/*'
    scope: Namespaced
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: not-cleaning-up
    expression: '!(request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller","system:serviceaccount:kube-system:generic-garbage-collector"])'
  - name: not-operator
    expression: {{ toRawJson .Values.deployers | printf "!(!(request.userInfo.username in %s) && authorizer.group('').resource('namespaces').check('update').allowed())" | quote }}
  - name: not-control-plane
    expression: '!((request.userInfo.username in ["system:kube-controller-manager","system:kube-scheduler","system:apiserver"]) || request.userInfo.username.startsWith(''system:node:'') || request.userInfo.username.startsWith(''system:serviceaccount:kube-system:''))'
  - name: not-scheduler
    expression: '!((request.userInfo.username in ["system:kube-scheduler","system:serviceaccount:{{ .Release.Namespace }}:allotment-scheduler"]))'
  - name: writes
    expression: '(request.resource.resource + (request.resource.group == '''' ? '''' : ''.'' + request.resource.group)) != ''localsubjectaccessreviews.authorization.k8s.io'''
  - name: optional
    expression: '!(((request.resource.resource + (request.resource.group == '''' ? '''' : ''.'' + request.resource.group)) in ["leases.coordination.k8s.io","endpoints","endpointslices.discovery.k8s.io","events","events.events.k8s.io"]) || (request.?subResource.orValue('''') in ["status","eviction","token"]))'
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/cordoned
      operator: Exists
- name: cordon-vital.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    - UPDATE
    - DELETE
    apiGroups:
    - '*'
    apiVersions:
    - '*'
    resources:
    - '*/*'
    scope: Namespaced
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: not-cleaning-up
    expression: '!(request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller","system:serviceaccount:kube-system:generic-garbage-collector"])'
  - name: not-operator
    expression: {{ toRawJson .Values.deployers | printf "!(!(request.userInfo.username in %s) && authorizer.group('').resource('namespaces').check('update').allowed())" | quote }}
  - name: not-control-plane
    expression: '!((request.userInfo.username in ["system:kube-controller-manager","system:kube-scheduler","system:apiserver"]) || request.userInfo.username.startsWith(''system:node:'') || request.userInfo.username.startsWith(''system:serviceaccount:kube-system:''))'
  - name: not-scheduler
    expression: '!((request.userInfo.username in ["system:kube-scheduler","system:serviceaccount:{{ .Release.Namespace }}:allotment-scheduler"]))'
  - name: writes
    expression: '(request.resource.resource + (request.resource.group == '''' ? '''' : ''.'' + request.resource.group)) != ''localsubjectaccessreviews.authorization.k8s.io'''
  - name: vital
    expression: '((request.resource.resource + (request.resource.group == '''' ? '''' : ''.'' + request.resource.group)) in ["leases.coordination.k8s.io","endpoints","endpointslices.discovery.k8s.io","events","events.events.k8s.io"]) || (request.?subResource.orValue('''') in ["status","eviction","token"])'
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  timeoutSeconds: 2
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
    - key: allotment.dev/cordoned
      operator: Exists
- name: volumes.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - UPDATE
    apiGroups:
    - ''
    apiVersions:
    - '*'
    resources:
    - persistentvolumes
    scope: Cluster
  matchConditions:
  - name: binds
    expression: object.spec.?claimRef.?uid.hasValue() && object.spec.?claimRef.?uid != oldObject.spec.?claimRef.?uid
  - name: not-operator
    expression: {{ toRawJson .Values.deployers | printf "!(!(request.userInfo.username in %s) && authorizer.group('').resource('namespaces').check('update').allowed())" | quote }}
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
  objectSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
- name: termination.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - DELETE
    apiGroups:
    - rbac.authorization.k8s.io
    apiVersions:
    - '*'
    resources:
    - rolebindings
    scope: Namespaced
  matchConditions:
  - name: deletes-namespace
    expression: (request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:namespace-controller"])
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  timeoutSeconds: 2
  namespaceSelector:
    matchExpressions:
    - key: allotment.dev/tenant
      operator: Exists
  objectSelector:
    matchLabels:
      app.kubernetes.io/managed-by: allotment
- name: tenants.allotment.dev
  clientConfig:
    service:
      namespace: {{ quote .Release.Namespace }}
      name: allotment-webhook
      port: 9443
  rules:
  - operations:
    - CREATE
    - UPDATE
    - DELETE
    apiGroups:
    - allotment.dev
    apiVersions:
    - '*'
    resources:
    - tenants
    scope: Cluster
  - operations:
    - UPDATE
    apiGroups:
    - allotment.dev
    apiVersions:
    - '*'
    resources:
    - tenants/status
    scope: Cluster
  matchConditions:
  - name: not-worker
    expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:allotment-worker'
  - name: enforcing
    expression: '!authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''switch-off'').allowed() || authorizer.serviceAccount(''allotment-switch'', ''enforcement'').group(''allotment.dev'').resource(''enforcement'').check(''anything'').allowed()'
  admissionReviewVersions:
  - v1
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
