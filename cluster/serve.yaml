# serve deploy cluster/serve.yaml
# Every node needs a key and the images' variables in the environment of `ray start`: see docs/deployment.md.
proxy_location: HeadOnly  # Callers connect to the head, so a worker can leave without taking a proxy along.
http_options:
  host: 0.0.0.0
  port: 8000
logging_config:
  log_level: WARNING
  enable_access_log: false  # URLs may hold session tokens.
applications:
  - name: auricle  # The deployments find each other under this name.
    import_path: auricle.serve.deployments:app
    route_prefix: /
    args:  # Settings. The dashboard shows them, so secrets belong in the nodes' environment.
      min_replicas: 1
      max_replicas: 8
      replica_cpus: 2
      ingress_replicas: 2
      max_sessions: 64
