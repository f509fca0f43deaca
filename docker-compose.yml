# Steptrail for a team, on one host. docs/reference/deployment.md says how to start it.
name: steptrail

x-database-password: &database-password ${POSTGRES_PASSWORD:?Set it in .env, to the output of openssl rand -hex 24}

x-temporal-job: &temporal-job
  image: temporalio/admin-tools:1.31.2
  restart: on-failure:5
  entrypoint: [/bin/sh]
  volumes:
    - ./deploy:/deploy:ro

x-steptrail: &steptrail
  build: .
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  stop_grace_period: 30s
  networks: [temporal]
  depends_on:
    namespace: { condition: service_completed_successfully }

x-steptrail-environment: &steptrail-environment
  TEMPORAL_ADDRESS: temporal:7233
  TEMPORAL_NAMESPACE: default
  STEPTRAIL_UI_URL: http://localhost:8233
  STEPTRAIL_PAYLOAD_STORE: /var/lib/steptrail/payloads

x-project: &project
  type: bind
  source: ${STEPTRAIL_PROJECT:-./examples}
  target: /project

x-patience: &patience
  interval: 5s
  timeout: 5s
  retries: 12
  start_period: 60s

services:
  postgres:
    image: postgres:16.13-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *database-password
    networks: [database]
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *patience
      # Over TCP, since the server that first fills the volume answers on the socket and then restarts.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]

  schema:
    <<: *temporal-job
    command: [/deploy/set-up-schema.sh]
    environment:
      SQL_PASSWORD: *database-password
    networks: [database]
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.2
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *database-password
      # Fixed at the first start: Temporal ignores a later value. The image's own default is 4.
      NUM_HISTORY_SHARDS: ${HISTORY_SHARDS:-64}
      BIND_ON_IP: 0.0.0.0
      # All of Temporal's services are in this container, which has an address on each of two networks.
      TEMPORAL_BROADCAST_ADDRESS: 127.0.0.1
      DYNAMIC_CONFIG_FILE_PATH: /deploy/dynamic-config.yaml
    networks: [database, temporal]
    ports:
      - 127.0.0.1:7233:7233
    volumes:
      - ./deploy:/deploy:ro
    depends_on:
      schema: { condition: service_completed_successfully }
    healthcheck:
      <<: *patience
      test: [CMD, nc, -z, 127.0.0.1, '7233']

  namespace:
    <<: *temporal-job
    command: [/deploy/create-namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: default
      RETENTION: ${RETENTION:-720h}
    networks: [temporal]
    depends_on:
      temporal: { condition: service_healthy }

  ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    networks: [temporal]
    ports:
      - 127.0.0.1:8233:8080
    depends_on:
      temporal: { condition: service_healthy }
    healthcheck:
      <<: *patience
      test: [CMD, nc, -z, 127.0.0.1, '8080']

  worker:
    <<: *steptrail
    command: [worker, --metrics-host, 0.0.0.0, --metrics-port, '9464']
    environment: *steptrail-environment
    # Only a bound: a worker exits once its actions have ended, and at most 5 s after its worker.shutdownGrace.
    stop_grace_period: ${WORKER_STOP_LIMIT:-1h}
    deploy:
      replicas: ${WORKERS:-2}
    volumes:
      - *project
      - data:/project/data
      - payloads:/var/lib/steptrail/payloads
    healthcheck:
      <<: *patience
      test: [CMD, node, -e, "fetch('http://127.0.0.1:9464/metrics').then((reply) => process.exit(reply.ok ? 0 : 1))"]

  # Applies the flows' on.schedule, and exits. Nothing waits for it, so a schedule's fault holds back no worker.
  schedules:
    <<: *steptrail
    command: [schedule, sync]
    restart: on-failure:5
    environment: *steptrail-environment
    volumes:
      - *project
      - payloads:/var/lib/steptrail/payloads

  serve:
    <<: *steptrail
    # The watcher's metrics name workflows, so their port is not published.
    command: [serve, --host, 0.0.0.0, --watch, --metrics-host, 0.0.0.0, --metrics-port, '9465']
    environment:
      <<: *steptrail-environment
      STEPTRAIL_TOKENS_FILE: /var/lib/steptrail/tokens/tokens.json
    ports:
      - 127.0.0.1:7333:7333
    volumes:
      - *project
      - payloads:/var/lib/steptrail/payloads
      - tokens:/var/lib/steptrail/tokens
    healthcheck:
      <<: *patience
      test: [CMD, node, -e, "fetch('http://127.0.0.1:7333/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]

networks:
  # Flows run on the workers, which have no route to the database.
  database: { internal: true }
  temporal:

volumes:
  postgres:
  data:
  payloads:
  tokens:
