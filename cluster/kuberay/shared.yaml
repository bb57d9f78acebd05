# What the service and the replay job both need.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: auricle-data  # Models, the record of profile versions, and replay bundles.
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 50Gi
---
# Ray's token does not cover all its ports: HAProxy's statistics and Ray's own metrics are open.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: auricle
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/part-of: auricle}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/part-of: auricle}
    - ports:
        - port: 8000  # Auricle, which asks for a key.
        - port: 8265  # Ray's dashboard, which asks for the token. KubeRay deploys through it.
