apiVersion: v2
name: millrace
description: A standing Millrace cluster, with one coordinator or a leader and standbys, and any number of workers
type: application
version: 0.1.0
appVersion: 0.1.0
# For gRPC probes.
kubeVersion: '>=1.27.0-0'
