{{- $name := include "millrace.name" . -}}
{{- $worker := .Values.worker -}}
{{- $args := list (printf "--coordinator=%s-coordinator:50051" $name) (printf "--slots=%d" (int $worker.slots)) -}}
{{- /* A runner is stopped at four times --memory plus 512 MiB. The pod must not be killed before that. */ -}}
{{- $limit := printf "%dMi" (add 512 (mul $worker.slots (add 512 (mul 4 $worker.taskMemoryMi)))) -}}
{{- $resources := merge (deepCopy ($worker.resources | default dict)) (dict "limits" (dict "memory" $limit)) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-worker
  labels:
    {{- include "millrace.labels" . | nindent 4 }}
spec:
  {{- if not $worker.autoscaling.enabled }}
  replicas: {{ $worker.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "millrace.selector" . | nindent 6 }}
      app.kubernetes.io/component: worker
  template:
    {{- include "millrace.pod" (dict "root" . "component" "worker" "port" 50052 "args" $args "graceSeconds" $worker.drainSeconds "resources" $resources) | nindent 4 }}
{{- if $worker.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}-worker
  labels:
    {{- include "millrace.labels" . | nindent 4 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ $name }}-worker }
  minReplicas: {{ $worker.autoscaling.minReplicas }}
  maxReplicas: {{ $worker.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ $worker.autoscaling.targetCpuPercent }} }
{{- end }}
