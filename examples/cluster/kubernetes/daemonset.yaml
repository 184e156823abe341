# node-problem-detector with gpucheck as a plugin, on the nodes labelled gpucheck=enabled.
# This file has not been run on a cluster.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gpucheck
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpucheck
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:node-problem-detector
subjects:
  - kind: ServiceAccount
    name: gpucheck
    namespace: kube-system
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: gpucheck
  namespace: kube-system
data:
  config.toml: |
    gpus = 8
    log_window = "24h"
  # gpucheck's timeout is below the rule's, so that a hang is reported and not killed.
  npd.json: |
    {
      "plugin": "custom",
      "pluginConfig": {
        "invoke_interval": "5m",
        "timeout": "60s",
        "max_output_length": 80,
        "concurrency": 1,
        "enable_message_change_based_condition_update": true
      },
      "source": "gpucheck",
      "conditions": [
        { "type": "GPUUnhealthy", "reason": "GPUChecksPass", "message": "gpucheck finds no fault" }
      ],
      "rules": [
        {
          "type": "permanent",
          "condition": "GPUUnhealthy",
          "reason": "GPUCheckFailed",
          "path": "/usr/local/bin/gpucheck",
          "args": ["--config", "/config/config.toml", "--host-root", "/host", "--timeout", "45s", "--format", "npd"],
          "timeout": "55s"
        }
      ]
    }
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpucheck
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app: gpucheck
  template:
    metadata:
      labels:
        app: gpucheck
    spec:
      serviceAccountName: gpucheck
      # Not a label that depends on seeing a GPU: it would go when the GPUs do.
      nodeSelector:
        gpucheck: enabled
      # A tainted node must still be checked, or its condition would never clear.
      tolerations:
        - operator: Exists
      hostPID: true
      containers:
        - name: gpucheck
          image: registry.example.com/gpucheck-npd:0.1.0
          command:
            - /node-problem-detector
            - --logtostderr
            - --config.custom-plugin-monitor=/config/npd.json
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          # For the kernel log, the GPUs' device nodes, and running the host's own vendor tools.
          securityContext:
            privileged: true
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
            limits:
              memory: 1Gi
          volumeMounts:
            - name: host
              mountPath: /host
              readOnly: true
              mountPropagation: HostToContainer
            - name: config
              mountPath: /config
              readOnly: true
      volumes:
        - name: host
          hostPath:
            path: /
        - name: config
          configMap:
            name: gpucheck
