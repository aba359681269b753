# Caseward on one machine: `make .env && docker compose up --build --detach`. See docs/deployment.md.
name: caseward

x-environment: &environment
  AIRFLOW_HOME: /opt/airflow
  AIRFLOW__API__BASE_URL: ${AIRFLOW_URL:-http://localhost:${AIRFLOW_PORT:-8080}}
  # That page loads its scripts from another site.
  AIRFLOW__API__ENABLE_SWAGGER_UI: "False"
  AIRFLOW__API__SECRET_KEY: ${AIRFLOW_SECRET_KEY:?run make .env}
  AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?run make .env}
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run make .env}@redis:6379/0
  AIRFLOW__CELERY__SYNC_PARALLELISM: "1"
  AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT: "86400"
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?run make .env}
  AIRFLOW__CORE__HOSTNAME_CALLABLE: socket.gethostname
  AIRFLOW__CORE__LOAD_EXAMPLES: "False"
  AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /opt/airflow/passwords.json
  AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${AIRFLOW_DB_PASSWORD:?run make .env}@postgres:5432/airflow
  # How long a task may be silent before its worker counts as lost and the task is tried again.
  AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT: "120"
  # A busy machine must not fail a task.
  AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT: "120"
  AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT: "150"
  AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT: "30"
  CASEWARD_DATABASE_URL: &database postgresql://caseward:${CASEWARD_DB_PASSWORD:?run make .env}@postgres:5432/caseward
  CASEWARD_PROCESSES: /opt/airflow/processes
  CASEWARD_RETRAIN_QUEUE: retraining
  CASEWARD_SLACK_BOT_TOKEN: ${CASEWARD_SLACK_BOT_TOKEN:-}
  CASEWARD_SLACK_WEBHOOK_URL: ${CASEWARD_SLACK_WEBHOOK_URL:-}
  CASEWARD_WEBHOOK_SECRET: ${CASEWARD_WEBHOOK_SECRET:-}
  CASEWARD_WEBHOOK_URL: ${CASEWARD_WEBHOOK_URL:-}
  DO_NOT_TRACK: "1"
  GX_ANALYTICS_ENABLED: "false"

x-service: &service
  restart: unless-stopped
  logging: {driver: local}

x-airflow: &airflow
  <<: *service
  # Built by `migrate`. An image of this name in a registry would be a stranger's.
  image: caseward:local
  pull_policy: never
  # The XES reader, rustxes, has no wheel for Linux on Arm.
  platform: linux/amd64
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: *environment
  volumes: ["logs:/opt/airflow/logs"]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

# Most of these checks import Airflow, which takes seconds.
x-health: &health {interval: 60s, timeout: 45s, retries: 3, start_period: 120s}

x-worker: &worker
  <<: *airflow
  # The API server answers under the path of AIRFLOW_URL, to its own workers too. Compose cannot cut that out.
  command:
    - sh
    - -c
    - >-
      path=$$(echo "$${AIRFLOW__API__BASE_URL%/}/" | cut -d / -f 4-) &&
      export AIRFLOW__CORE__EXECUTION_API_SERVER_URL="http://api-server:8080/$${path}execution/" &&
      exec airflow celery worker --skip-serve-logs --celery-hostname "$$HOSTNAME"
      --queues "$$QUEUE" --concurrency "$$SLOTS"
  # A worker that is told to stop finishes its tasks first.
  stop_grace_period: 10m
  depends_on:
    api-server: {condition: service_healthy}
  healthcheck:
    <<: *health
    test:
      - CMD-SHELL
      - >-
        celery --app airflow.providers.celery.executors.celery_executor.app
        inspect ping --timeout 10 --destination "celery@$$HOSTNAME"

services:
  postgres:
    <<: *service
    image: postgres:17.6-bookworm
    # The keepalives free a process's lock within two minutes of a worker's machine vanishing.
    command: >-
      postgres -c listen_addresses=0.0.0.0 -c port=5432 -c max_connections=200
      -c shared_buffers=512MB -c work_mem=32MB -c maintenance_work_mem=256MB -c max_wal_size=2GB
      -c random_page_cost=1.1 -c log_min_error_statement=panic
      -c tcp_keepalives_idle=60 -c tcp_keepalives_interval=10 -c tcp_keepalives_count=6
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make .env}
    configs: [{source: databases, target: /docker-entrypoint-initdb.d/databases.sql}]
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 512mb
    stop_grace_period: 1m
    healthcheck:
      # Over TCP, which stays closed until the databases have been created.
      test: [CMD-SHELL, pg_isready --host 127.0.0.1 --port 5432 --username postgres]
      interval: 5s
      retries: 24

  redis:
    <<: *service
    image: redis:7.2.11-bookworm
    command: redis-server /etc/redis.conf
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make .env}
    configs: [{source: redis, target: /etc/redis.conf}]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli -h 127.0.0.1 -p 6379 ping | grep -q PONG]
      interval: 5s
      retries: 24

  migrate:
    <<: *airflow
    build: .
    pull_policy: build
    restart: "no"
    command: [sh, -c, airflow db migrate && caseward db migrate]
    depends_on:
      postgres: {condition: service_healthy}

  api-server:
    <<: *airflow
    environment:
      <<: *environment
      ADMIN_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?run make .env}
    command:
      - sh
      - -c
      - >-
        python -c 'import json, os; print(json.dumps({"admin": os.environ["ADMIN_PASSWORD"]}))'
        > /opt/airflow/passwords.json && exec airflow api-server --host 0.0.0.0 --port 8080
    ports: ["127.0.0.1:${AIRFLOW_PORT:-8080}:8080"]
    healthcheck:
      <<: *health
      interval: 10s
      test: [CMD-SHELL, 'python -c "import httpx; httpx.get(''http://127.0.0.1:8080/api/v2/monitor/health'', trust_env=False).raise_for_status()"']

  scheduler:
    <<: *airflow
    command: airflow scheduler --skip-serve-logs
    healthcheck:
      <<: *health
      test: [CMD-SHELL, airflow jobs check --job-type SchedulerJob --local]

  dag-processor:
    <<: *airflow
    command: airflow dag-processor
    healthcheck:
      <<: *health
      test: [CMD-SHELL, airflow jobs check --job-type DagProcessorJob --local]

  triggerer:
    <<: *airflow
    command: airflow triggerer --skip-serve-logs
    healthcheck:
      <<: *health
      test: [CMD-SHELL, airflow jobs check --job-type TriggererJob --local]

  # Everything but retraining. Ingestion runs here, so this service alone sees the inbox.
  worker:
    <<: *worker
    environment: {<<: *environment, QUEUE: default, SLOTS: "${WORKER_SLOTS:-4}"}
    volumes:
      - logs:/opt/airflow/logs
      - ${CASEWARD_INBOX:-./include/processes/inbox}:/opt/airflow/processes/inbox:ro
    deploy: {replicas: "${WORKERS:-1}"}

  trainer:
    <<: *worker
    environment: {<<: *environment, QUEUE: retraining, SLOTS: "${TRAINER_SLOTS:-1}"}
    deploy: {replicas: "${TRAINERS:-1}"}

  # `caseward serve`. It gets none of Airflow's secrets, and without a token it does not start.
  scoring:
    <<: *airflow
    command: caseward serve --host 0.0.0.0 --port 8000
    environment:
      CASEWARD_API_TOKEN: ${CASEWARD_API_TOKEN:-}
      CASEWARD_DATABASE_URL: *database
      CASEWARD_PROCESSES: /opt/airflow/processes
    ports: ["127.0.0.1:${SCORING_PORT:-8000}:8000"]
    depends_on:
      migrate: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      interval: 10s
      test: [CMD-SHELL, 'python -c "import httpx; httpx.get(''http://127.0.0.1:8000/health'', trust_env=False).raise_for_status()"']

configs:
  databases:
    content: |
      CREATE ROLE airflow LOGIN PASSWORD '${AIRFLOW_DB_PASSWORD:?run make .env}';
      CREATE ROLE caseward LOGIN PASSWORD '${CASEWARD_DB_PASSWORD:?run make .env}';
      CREATE DATABASE airflow OWNER airflow;
      CREATE DATABASE caseward OWNER caseward;
      REVOKE ALL ON DATABASE airflow, caseward FROM PUBLIC;
  redis:
    content: |
      bind 0.0.0.0
      port 6379
      requirepass ${REDIS_PASSWORD:?run make .env}
      appendonly yes

volumes:
  postgres:
  redis:
  logs:
