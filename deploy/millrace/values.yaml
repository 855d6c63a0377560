image:
  # Build the project's Dockerfile and push it where your nodes can pull it.
  repository: millrace
  # The chart's appVersion, if empty.
  tag: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

token:
  # A Secret with the key `token`. If empty, the chart makes one with a random token, which upgrades keep.
  existingSecret: ''

tls:
  # A Secret with the keys tls.crt, tls.key and ca.crt, as cert-manager writes them. If empty, there is no TLS.
  existingSecret: ''

# Inputs and outputs are on S3, or on this ReadWriteMany claim, which every pod mounts as its working folder.
sharedVolume:
  existingClaim: ''
  mountPath: /work

# For all pods, such as the AWS_* settings.
env: []
envFrom: []

# `::` takes IPv4 and IPv6 alike. Use 0.0.0.0 on nodes whose kernel has no IPv6.
listenHost: '::'

# text or json
logFormat: json

serviceAccount:
  # Such as the role that gives access to S3.
  annotations: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile:
    type: RuntimeDefault

coordinator:
  # An s3:// URL gives a leader and standbys, with no volume claim. If empty, there is one coordinator, on `storage`.
  state: ''
  # With `state`.
  replicas: 2
  storage:
    size: 10Gi
    # The cluster's default, if empty.
    className: ''
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 1Gi }
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

worker:
  replicas: 3
  slots: 2
  # How long a worker has to hand its work back before it is killed.
  drainSeconds: 60
  # Map output and spills.
  scratchSize: 20Gi
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 20
    targetCpuPercent: 70
  # The largest --memory of your jobs. With `slots`, it gives the memory limit, unless `resources` has one.
  taskMemoryMi: 256
  resources:
    requests: { cpu: 2, memory: 1Gi }
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
