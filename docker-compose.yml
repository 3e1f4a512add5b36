# `make deploy` writes the secrets to .env and starts this. See docs/airflow.md.
name: phone

x-phone: &phone
  build: .
  user: "${PHONE_UID:?run make deploy}:0"
  init: true
  env_file: deploy/airflow.env
  volumes:
    - ./project:/project:ro
    - ./backup:/backup
    - logs:/home/phone/airflow/logs
    - models:/home/phone/.cache

# All that a worker knows. It has neither the database nor the keys that sign logins.
x-worker-settings: &worker-settings
  PHONE_INGEST_CONFIG: /project/phone.toml
  PHONE_INGEST_STORE: s3://phone/corpus
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
  AIRFLOW__API__BASE_URL: ${BASE_URL:-http://localhost:8080}
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?}@redis:6379/0
  AIRFLOW__CELERY__RESULT_BACKEND: redis://:${REDIS_PASSWORD:?}@redis:6379/1
  AIRFLOW__PHONE_INGEST__NOTIFIER: ${NOTIFIER:-}
  AIRFLOW__PHONE_INGEST__NOTIFIER_KWARGS: ${NOTIFIER_KWARGS:-}

x-server-settings: &server-settings
  <<: *worker-settings
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${POSTGRES_PASSWORD:?}@postgres:5432/airflow
  AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?}
  AIRFLOW__API__SECRET_KEY: ${API_SECRET:?}
  AIRFLOW__API_AUTH__JWT_SECRET: ${JWT_SECRET:?}

x-store-keys: &store-keys
  AWS_ENDPOINT_URL: http://seaweedfs:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_ACCESS_KEY_ID: ${PIPELINE_KEY_ID:?}
  AWS_SECRET_ACCESS_KEY: ${PIPELINE_SECRET:?}

x-checked: &checked {interval: 30s, timeout: 30s, retries: 5, start_period: 120s, start_interval: 5s}

x-server: &server
  <<: *phone
  restart: unless-stopped
  environment: *server-settings
  depends_on:
    bootstrap: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *phone
  restart: unless-stopped
  environment: *worker-settings
  depends_on:
    api-server: {condition: service_healthy}
  healthcheck:
    <<: *checked
    test: celery --broker "$$AIRFLOW__CELERY__BROKER_URL" inspect ping --destination "celery@$$(hostname)"

services:
  postgres:
    image: postgres:18.1-bookworm
    restart: unless-stopped
    environment: {POSTGRES_USER: airflow, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:?}"}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck: {<<: *checked, test: pg_isready --host 127.0.0.1 --username airflow}

  redis:
    image: redis:8.4.0-bookworm
    restart: unless-stopped
    command: redis-server --appendonly yes --requirepass ${REDIS_PASSWORD:?}
    environment: {REDISCLI_AUTH: "${REDIS_PASSWORD:?}"}
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck: {<<: *checked, test: redis-cli ping | grep -q PONG}

  seaweedfs:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Its other ports serve every object with no login, so only S3 listens beyond the container.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.peers=none -master.telemetry=false -volume.max=0
      -master.volumeSizeLimitMB=1024 -s3 -s3.ip.bind=0.0.0.0 -s3.port=8333 -s3.port.iceberg=0 -s3.config=/s3.json
    configs: [{source: s3-keys, target: /s3.json}]
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["store:/data"]
    healthcheck: {<<: *checked, test: wget -q -O /dev/null http://127.0.0.1:8333/healthz}

  bootstrap:
    <<: *phone
    command: /opt/phone-ingest/deploy/bootstrap.sh
    environment: {<<: [*server-settings, *store-keys], ADMIN_PASSWORD: "${ADMIN_PASSWORD:?}"}
    depends_on:
      postgres: {condition: service_healthy}
      seaweedfs: {condition: service_healthy}

  api-server:
    <<: *server
    command: airflow api-server
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *checked
      test: python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/api/v2/version')"

  scheduler:
    <<: *server
    command: airflow scheduler --skip-serve-logs
    healthcheck: {<<: *checked, test: airflow jobs check --job-type SchedulerJob --local}

  dag-processor:
    <<: *server
    command: airflow dag-processor
    healthcheck: {<<: *checked, test: airflow jobs check --job-type DagProcessorJob --local}

  triggerer:
    <<: *server
    command: airflow triggerer --skip-serve-logs
    healthcheck: {<<: *checked, test: airflow jobs check --job-type TriggererJob --local}

  worker:
    <<: *worker
    command: airflow celery worker --skip-serve-logs --queues default --concurrency 4 --pid /tmp/worker.pid

  # .env chooses this one. `docker compose --profile gpu up` starts the next in its place.
  cpu-worker:
    <<: *worker
    profiles: [cpu]
    command: &model-work airflow celery worker --skip-serve-logs --queues gpu --concurrency 1 --pid /tmp/worker.pid

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build: {context: ., args: {EXTRAS: "airflow,torch"}}
    command: *model-work
    environment: {<<: *worker-settings, PHONE_INGEST_DEVICE: cuda}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  # docker compose run --rm cli status
  cli:
    <<: *phone
    profiles: [cli]
    entrypoint: phone-ingest
    volumes: ["./project:/project", "./backup:/backup", "models:/home/phone/.cache"]
    environment: {<<: [*worker-settings, *store-keys]}

configs:
  s3-keys:
    content: |
      {"identities": [
        {"name": "pipeline", "actions": ["Admin", "Read", "List", "Write"],
         "credentials": [{"accessKey": "${PIPELINE_KEY_ID:?}", "secretKey": "${PIPELINE_SECRET:?}"}]},
        {"name": "trainers", "actions": ["Read:phone/corpus/public/*"],
         "credentials": [{"accessKey": "${TRAINERS_KEY_ID:?}", "secretKey": "${TRAINERS_SECRET:?}"}]},
        {"name": "consortium", "actions": ["Read:phone/corpus/public/*", "Read:phone/corpus/internal/*"],
         "credentials": [{"accessKey": "${CONSORTIUM_KEY_ID:?}", "secretKey": "${CONSORTIUM_SECRET:?}"}]}
      ]}

volumes: {postgres: {}, redis: {}, store: {}, logs: {}, models: {}}
