{{- $name := printf "%s-coordinator" (include "millrace.name" .) -}}
{{- $state := .Values.coordinator.state -}}
{{- if and $state (not (hasPrefix "s3://" $state)) -}}
{{- fail "coordinator.state must be an s3:// URL, or empty for one coordinator on a volume claim" -}}
{{- end -}}
{{- $args := list (printf "--state=%s" ($state | default "/state/cluster")) (printf "--http=%s:8080" (include "millrace.listenHost" .)) -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels:
    {{- include "millrace.labels" . | nindent 4 }}
spec:
  {{- if $state }}
  # Its name gives every coordinator's address, so that workers and clients can follow the leader by themselves.
  clusterIP: None
  publishNotReadyAddresses: true
  {{- end }}
  selector:
    {{- include "millrace.selector" . | nindent 4 }}
    app.kubernetes.io/component: coordinator
  ports:
    - { name: grpc, port: 50051, targetPort: grpc }
    - { name: http, port: 8080, targetPort: http }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels:
    {{- include "millrace.labels" . | nindent 4 }}
spec:
  {{- if $state }}
  replicas: {{ .Values.coordinator.replicas }}
  podManagementPolicy: Parallel
  # Cluster DNS may keep an answer for 30 s, and workers must know the new pod before an upgrade stops the next.
  minReadySeconds: 30
  {{- else }}
  # One journal has one owner. Workers keep working while it restarts.
  replicas: 1
  {{- end }}
  serviceName: {{ $name }}
  selector:
    matchLabels:
      {{- include "millrace.selector" . | nindent 6 }}
      app.kubernetes.io/component: coordinator
  template:
    {{- include "millrace.pod" (dict "root" . "component" "coordinator" "port" 50051 "args" $args "graceSeconds" 30 "resources" .Values.coordinator.resources) | nindent 4 }}
  {{- if not $state }}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.coordinator.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.coordinator.storage.size }}
  {{- end }}
{{- if $state }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels:
    {{- include "millrace.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "millrace.selector" . | nindent 6 }}
      app.kubernetes.io/component: coordinator
{{- end }}
