# vmledger in cluster mode on one machine, with one copy of each event; and Prometheus and Grafana. See docs/operations.md.
name: vmledger

services:
  vmledger:
    build:
      context: .
      dockerfile: deploy/Dockerfile
    command: [serve, --listen, "0.0.0.0:8470", --config, /etc/vmledger/vmledger.toml]
    environment:
      VMLEDGER_KAFKA: kafka:19092
      VMLEDGER_DATABASE_URL: postgres://vmledger@postgres:5432/vmledger
      VMLEDGER_TOKEN: ${VMLEDGER_TOKEN:?set it to a secret of 16 characters or more}
      METRICS_TOKEN: ${METRICS_TOKEN:?set it to a secret of 16 characters or more}
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a secret}
    volumes:
      - ./deploy/vmledger.toml:/etc/vmledger/vmledger.toml:ro
    ports:
      - 127.0.0.1:8470:8470
    depends_on:
      kafka: { condition: service_healthy }
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8470/readyz"]
      interval: 10s
      timeout: 5s
      start_period: 30s
    stop_grace_period: 30s
    restart: unless-stopped

  kafka:
    image: apache/kafka:4.2.1
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:19093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://0.0.0.0:19092,HOST://0.0.0.0:9092,CONTROLLER://kafka:19093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    volumes:
      - log:/var/lib/kafka/data
    ports:
      - 127.0.0.1:9092:9092
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 15s
      start_period: 60s
    restart: unless-stopped

  postgres:
    image: postgres:15.18
    environment:
      POSTGRES_USER: vmledger
      POSTGRES_DB: vmledger
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a secret}
      GRAFANA_DATABASE_PASSWORD: ${GRAFANA_DATABASE_PASSWORD:?set it to a secret}
    volumes:
      - store:/var/lib/postgresql/data
      - ./deploy/grafana/reader.sql:/docker-entrypoint-initdb.d/reader.sql:ro
    ports:
      - 127.0.0.1:5432:5432
    healthcheck:
      # Over TCP, since the image first runs a server on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, vmledger]
      interval: 5s
      start_period: 30s
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - metrics:/prometheus
    secrets: [metrics-token]
    ports:
      - 127.0.0.1:9090:9090
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.6.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it to a secret}
      GRAFANA_DATABASE_PASSWORD: ${GRAFANA_DATABASE_PASSWORD:?set it to a secret}
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    ports:
      - 127.0.0.1:3000:3000
    restart: unless-stopped

secrets:
  metrics-token:
    environment: METRICS_TOKEN

volumes:
  log:
  store:
  metrics:
