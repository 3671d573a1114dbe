global:
  scrape_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: poolweb
    authorization:
      # pool admin token create --role viewer > poolweb.token
      credentials_file: poolweb.token
    static_configs:
      - targets: ["127.0.0.1:8794"]
