apiVersion: 1

providers:
  - name: vmledger
    folder: vmledger
    type: file
    options:
      path: /etc/grafana/dashboards
