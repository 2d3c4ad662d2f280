global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: vmledger
    authorization:
      credentials_file: /run/secrets/metrics-token
    static_configs:
      - targets: ["vmledger:8470"]
