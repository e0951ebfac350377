{{- if (.Values.scheduler).enabled }}
{{- $it := list . "scheduler" }}
{{- $version := regexFind "^v[0-9]+\\.[0-9]+\\.[0-9]+" .Capabilities.KubeVersion.Version }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "allotment.metadata" $it | nindent 2 }}
spec:
  replicas: {{ .Values.scheduler.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "allotment.selector" $it | nindent 6 }}
  template: {{- include "allotment.podWithoutContainers" $it | nindent 4 }}
      volumes:
        # The worker writes this annotation. Until it has, the file is empty and kube-scheduler exits.
        - name: configuration
          downwardAPI:
            items:
              - path: configuration.json
                fieldRef: {apiVersion: v1, fieldPath: "metadata.annotations['allotment.dev/configuration']"}
      containers:
        - name: scheduler
          image: {{ include "allotment.image" (list .Values.scheduler.image $version) | quote }}
          {{- include "allotment.container" $it | nindent 10 }}
          volumeMounts:
            - {name: configuration, mountPath: /etc/allotment/scheduler, readOnly: true}
          command: [kube-scheduler]
          args:
            - --config=/etc/allotment/scheduler/configuration.json
            - {{ printf "--bind-address=%s" .Values.bindAddress | quote }}
            - --secure-port=10259
            # The lookup is only for client certificates, and would need a role in kube-system.
            - --authentication-skip-lookup
          ports:
            - {name: https, containerPort: 10259, protocol: TCP}
          livenessProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
            periodSeconds: 2
{{- end }}
