apiVersion: 1

datasources:
  - name: vmledger metrics
    uid: vmledger-prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    jsonData:
      timeInterval: 30s

  - name: vmledger views
    uid: vmledger-postgres
    type: grafana-postgresql-datasource
    url: postgres:5432
    user: grafana
    secureJsonData:
      password: $GRAFANA_DATABASE_PASSWORD
    jsonData:
      database: vmledger
      sslmode: disable
      postgresVersion: 1500
      timeInterval: 1s
