rule_files: [alerts.yaml]
scrape_configs:
  - job_name: auricle  # The alerts look for this name.
    scrape_interval: 15s
    authorization:
      credentials_file: /etc/prometheus/auricle-key  # A key with the scope `metrics`.
    static_configs:
      # One target. Every replica gives the whole cluster's figures, so two would count all twice.
      - targets: ["auricle-head-svc:8000"]
