{{/* Short enough that a StatefulSet's revision label, which adds a suffix and a hash, fits 63 characters. */}}
{{- define "millrace.name" -}}
{{- contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) | trunc 40 | trimSuffix "-" -}}
{{- end }}

{{- define "millrace.tokenSecret" -}}
{{- .Values.token.existingSecret | default (printf "%s-token" (include "millrace.name" .)) -}}
{{- end }}

{{- define "millrace.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "millrace.labels" -}}
{{ include "millrace.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "millrace.listenHost" -}}
{{- contains ":" .Values.listenHost | ternary (printf "[%s]" .Values.listenHost) .Values.listenHost -}}
{{- end }}

{{/* The kubelet's gRPC probe cannot speak TLS. Takes `root` and `port`. */}}
{{- define "millrace.probes" -}}
{{- $check := .root.Values.tls.existingSecret | empty | ternary "grpc" "tcpSocket" -}}
startupProbe:
  {{ $check }}: { port: {{ .port }} }
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 150
readinessProbe:
  {{ $check }}: { port: {{ .port }} }
  periodSeconds: 5
  timeoutSeconds: 5
livenessProbe:
  {{ $check }}: { port: {{ .port }} }
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
{{- end }}

{{/* The pod template of both components. Takes `root`, `component`, `port`, `args`, `graceSeconds` and `resources`. */}}
{{- define "millrace.pod" -}}
{{- $values := .root.Values -}}
{{- $own := get $values .component -}}
{{- $isCoordinator := eq .component "coordinator" -}}
metadata:
  labels:
    {{- include "millrace.labels" .root | nindent 4 }}
    app.kubernetes.io/component: {{ .component }}
  {{- with $own.podAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  serviceAccountName: {{ include "millrace.name" .root }}
  # Plugins run in these pods, and have no business with the Kubernetes API.
  automountServiceAccountToken: false
  # A Service whose name starts with "mr-" would otherwise set MR_* variables, which are read as flags.
  enableServiceLinks: false
  # The pause container then reaps the orphans of a killed task.
  shareProcessNamespace: true
  terminationGracePeriodSeconds: {{ .graceSeconds }}
  securityContext: {{ toJson $values.podSecurityContext }}
  {{- with $values.image.pullSecrets }}
  imagePullSecrets: {{ toJson . }}
  {{- end }}
  {{- range $field := list "nodeSelector" "tolerations" "affinity" }}
  {{- with get $own $field }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  {{- if and $isCoordinator $own.state }}
  # A standby is of most use on another node.
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "millrace.selector" .root | nindent 10 }}
          app.kubernetes.io/component: coordinator
  {{- end }}
  containers:
    - name: {{ .component }}
      image: "{{ $values.image.repository }}:{{ $values.image.tag | default .root.Chart.AppVersion }}"
      imagePullPolicy: {{ $values.image.pullPolicy }}
      args: {{ concat (list .component (printf "--listen=%s:%d" (include "millrace.listenHost" .root) .port)) .args | toJson }}
      workingDir: {{ $values.sharedVolume.mountPath | quote }}
      env:
        - name: MR_TOKEN
          valueFrom:
            secretKeyRef: { name: {{ include "millrace.tokenSecret" .root | quote }}, key: token }
        - { name: MR_LOG_FORMAT, value: {{ $values.logFormat | quote }} }
        {{- if $values.tls.existingSecret }}
        - { name: MR_TLS_CERT, value: /tls/tls.crt }
        - { name: MR_TLS_KEY, value: /tls/tls.key }
        - { name: MR_TLS_CA, value: /tls/ca.crt }
        {{- end }}
        {{- range $values.env }}
        - {{ toJson . }}
        {{- end }}
      {{- with $values.envFrom }}
      envFrom: {{ toJson . }}
      {{- end }}
      ports:
        - { name: grpc, containerPort: {{ .port }} }
        {{- if $isCoordinator }}
        - { name: http, containerPort: 8080 }
        {{- end }}
      {{- include "millrace.probes" . | nindent 6 }}
      resources: {{ toJson .resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: { drop: [ALL] }
      volumeMounts:
        - { name: scratch, mountPath: /tmp }
        - { name: work, mountPath: {{ $values.sharedVolume.mountPath | quote }} }
        {{- if and $isCoordinator (not $own.state) }}
        - { name: state, mountPath: /state }
        {{- end }}
        {{- if $values.tls.existingSecret }}
        - { name: tls, mountPath: /tls, readOnly: true }
        {{- end }}
  volumes:
    - name: scratch
      emptyDir: { {{- with $own.scratchSize }} sizeLimit: {{ . }} {{ end -}} }
    - name: work
      {{- with $values.sharedVolume.existingClaim }}
      persistentVolumeClaim: { claimName: {{ quote . }} }
      {{- else }}
      emptyDir: {}
      {{- end }}
    {{- with $values.tls.existingSecret }}
    - name: tls
      secret: { secretName: {{ quote . }} }
    {{- end }}
{{- end }}
