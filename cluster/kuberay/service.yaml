# Needs KubeRay 1.5.1 or later, shared.yaml and the Secret `auricle`: see docs/deployment.md.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: auricle
spec:
  # After an upgrade, the calls that are open on the old cluster have this long to end there.
  rayClusterDeletionDelaySeconds: 1800
  serveConfigV2: |
    proxy_location: EveryNode  # KubeRay counts a worker as ready only if it has a proxy.
    http_options:
      host: 0.0.0.0
      port: 8000
    logging_config:
      log_level: WARNING
      enable_access_log: false
    applications:
      - name: auricle
        import_path: auricle.serve.deployments:app
        route_prefix: /
        args:
          device: cuda  # Not `auto`, which sees no GPU until the first worker has joined.
          replica_gpus: 1
          replica_cpus: 4
          min_replicas: 2  # So that one goes on when the other's node is lost.
          max_replicas: 8
          ingress_replicas: 2
          max_sessions: 128
          record: /data/bundles
  rayClusterConfig:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 300
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # Keeps transcribers away. The other actors ask Ray for no CPU.
      template:
        metadata:
          labels: {app.kubernetes.io/part-of: auricle}
          annotations:
            cluster-autoscaler.kubernetes.io/safe-to-evict: "false"  # The cluster ends with its head.
        spec:
          restartPolicy: Never
          securityContext: {runAsNonRoot: true, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
          containers:
            - name: ray-head
              image: auricle:0.1.0-cpu
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              envFrom:
                - secretRef: {name: auricle}
              env:  # Named, so that the pod fails without it, where Auricle would fall back on SQLite.
                - name: AURICLE_STORE_URL
                  valueFrom:
                    secretKeyRef: {name: auricle, key: AURICLE_STORE_URL}
              resources:
                requests: {cpu: "4", memory: 8Gi}
                limits: {cpu: "4", memory: 8Gi}
              volumeMounts:
                - {name: data, mountPath: /data}
          volumes:
            - name: data
              persistentVolumeClaim: {claimName: auricle-data}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 8
        rayStartParams: {}
        template:
          metadata:
            labels: {app.kubernetes.io/part-of: auricle}
            annotations:
              cluster-autoscaler.kubernetes.io/safe-to-evict: "false"  # Ray removes a pod once it is idle.
          spec:
            restartPolicy: Never
            securityContext: {runAsNonRoot: true, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray-worker
                image: auricle:0.1.0-cuda
                envFrom:  # The settings may be read on any node.
                  - secretRef: {name: auricle}
                resources:  # A transcriber's 4 CPUs, and 2 for session actors, an ingress and Ray.
                  requests: {cpu: "6", memory: 16Gi, nvidia.com/gpu: "1"}
                  limits: {cpu: "6", memory: 16Gi, nvidia.com/gpu: "1"}
                volumeMounts:
                  - {name: data, mountPath: /data}
            volumes:
              - name: data
                persistentVolumeClaim: {claimName: auricle-data}
