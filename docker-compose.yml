# The whole cluster on one host. See docs/cluster.md. It needs Compose 2.24 or later, and
# three secrets in the environment: MOODWATCH_KEY, MOODWATCH_TOKEN and GRAFANA_PASSWORD.
name: moodwatch

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-check: &check
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

x-moodwatch: &moodwatch
  <<: *service
  build: {context: ., dockerfile: services/Dockerfile}
  user: "10001"
  stop_grace_period: 45s
  environment:
    MOODWATCH_KEY: ${MOODWATCH_KEY:?set it to a secret, and never change it}
    MOODWATCH_TOKEN: ${MOODWATCH_TOKEN:?set it to a secret of 16 characters or more}
  env_file:
    - {path: services/secrets.env, required: false} # A feed's credentials.
  volumes:
    - ./services/moodwatch.toml:/etc/moodwatch.toml:ro
    - ./inbox:/inbox:ro
    - data:/data
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}
  healthcheck:
    <<: *check
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]

services:
  kafka:
    <<: *service
    image: apache/kafka:4.4.0
    user: appuser
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://0.0.0.0:19092,HOST://0.0.0.0:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *check
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]

  redis:
    <<: *service
    image: redis:7.4.5-alpine
    user: redis
    command: [redis-server, --appendonly, "yes", --appendfsync, everysec, --save, "",
              --maxmemory-policy, noeviction, --set-max-intset-entries, "8192"]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

  ingest:
    <<: *moodwatch
    command: [ingest, "${MOODWATCH_SOURCE:-/inbox}",
              --config, /etc/moodwatch.toml, --host, 0.0.0.0, --port, "8000"]

  worker:
    <<: *moodwatch
    command: [worker, --config, /etc/moodwatch.toml, --host, 0.0.0.0, --port, "8000"]
    deploy: {replicas: 2}

  web:
    <<: *moodwatch
    command: [serve, --config, /etc/moodwatch.toml, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    user: nobody
    command: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/prometheus,
              "--web.listen-address=0.0.0.0:9090"]
    secrets: [token]
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    user: nobody
    command: [--config.file=/etc/alertmanager/alertmanager.yml, --storage.path=/alertmanager,
              "--web.listen-address=0.0.0.0:9094", --cluster.listen-address=]
    ports: ["127.0.0.1:9094:9094"]
    volumes: ["./deploy/alertmanager:/etc/alertmanager:ro", "alertmanager:/alertmanager"]
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9094/-/ready"]

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    user: "472"
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it to a password for the user admin}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes: ["./deploy/grafana:/etc/grafana/provisioning:ro", "grafana:/var/lib/grafana"]
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

secrets:
  token: {environment: MOODWATCH_TOKEN}

volumes:
  alertmanager:
  data:
  grafana:
  kafka:
  prometheus:
  redis:
