{{- if (.Values.valkey).enabled }}
{{- $it := list . "valkey" }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "allotment.metadata" $it | nindent 2 }}
spec:
  replicas: 1
  # Behind one Service, two servers would split the clients between them.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "allotment.selector" $it | nindent 6 }}
  template: {{- include "allotment.podWithoutContainers" $it | nindent 4 }}
      containers:
        - name: valkey
          image: {{ include "allotment.image" (list .Values.valkey.image "") | quote }}
          {{- include "allotment.container" $it | nindent 10 }}
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}
            - name: VALKEY_PASSWORD
              valueFrom: {secretKeyRef: {{ toJson .Values.valkey.password }}}
          command: [valkey-server]
          args:
            - --bind
            - {{ quote .Values.bindAddress }}
            - --port
            - "6379"
            - --requirepass
            - $(VALKEY_PASSWORD)
            - --save
            - ""
            - --appendonly
            - "no"
            - --maxmemory-policy
            - noeviction
          ports:
            - {name: valkey, containerPort: 6379, protocol: TCP}
          # Pods in tenants wait while it is not ready, so it is probed often.
          readinessProbe:
            tcpSocket: {port: valkey}
            periodSeconds: 1
          livenessProbe:
            tcpSocket: {port: valkey}
            periodSeconds: 10
            failureThreshold: 6
---
apiVersion: v1
kind: Service
metadata: {{- include "allotment.metadata" $it | nindent 2 }}
spec:
  selector: {{- include "allotment.selector" $it | nindent 4 }}
  ports: [{name: valkey, port: 6379, targetPort: valkey, protocol: TCP}]
---
# Its clients are known, so this needs none of `networkPolicy`'s values.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "allotment.metadata" $it | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "allotment.selector" $it | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: allotment}
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [web, worker, watcher, webhook]}
      ports: [{port: valkey, protocol: TCP}]
{{- end }}
