# Replays the service's bundles on a cluster of its own, so that it takes nothing from live calls.
# It fails unless every bundle agrees with its record.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: auricle-replay
spec:
  entrypoint: auricle replay /data/bundles --address auto
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  activeDeadlineSeconds: 21600
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
      template:
        metadata:
          labels: {app.kubernetes.io/part-of: auricle}
        spec:
          restartPolicy: Never
          securityContext: {runAsNonRoot: true, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
          containers:
            - name: ray-head
              image: auricle:0.1.0-cpu
              resources:
                requests: {cpu: "2", memory: 4Gi}
                limits: {cpu: "2", memory: 4Gi}
              volumeMounts:
                - {name: data, mountPath: /data}
          volumes:
            - name: data
              persistentVolumeClaim: {claimName: auricle-data}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 16
        rayStartParams: {}
        template:
          metadata:
            labels: {app.kubernetes.io/part-of: auricle}
          spec:
            restartPolicy: Never
            securityContext: {runAsNonRoot: true, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
            containers:
              - name: ray-worker
                image: auricle:0.1.0-cpu
                resources:
                  requests: {cpu: "4", memory: 8Gi}
                  limits: {cpu: "4", memory: 8Gi}
                volumeMounts:
                  - {name: data, mountPath: /data}
            volumes:
              - name: data
                persistentVolumeClaim: {claimName: auricle-data}
