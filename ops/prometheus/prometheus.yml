# Prometheus for a Rig fleet. Paths start at this file. See docs/prometheus.md.
global:
  scrape_interval: 15s
  scrape_timeout: 10s
  evaluation_interval: 15s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  - job_name: rig # the rules go by this name
    # rigctl tokens create --role watcher --name prometheus > rig.token
    authorization: &token {type: Bearer, credentials_file: rig.token} # the discovery of 2.42 has no default type
    # The authority of the hosts' tls.cert_file, unless the system trusts it: {ca_file: rig-ca.pem}
    tls_config: &tls {}
    http_sd_configs:
      # In a fleet, repeat this for two more hosts, as https://HOST:PORT/v1/discovery.
      # Each lists them all, and a host that several list is scraped once.
      - url: http://127.0.0.1:7420/v1/discovery
        refresh_interval: 1m
        authorization: *token
        tls_config: *tls
