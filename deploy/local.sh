#!/usr/bin/env bash
# Runs the DAGs and the desk on this machine alone, with SQLite and no broker. Ctrl-C stops it.
set -euo pipefail
cd "$(dirname "$0")/.."

set -a
source deploy/airflow.env
source .env
PATH=$PWD/.venv/bin:$PATH
AIRFLOW_HOME=$PWD/.airflow
AIRFLOW__CORE__DAGS_FOLDER=$PWD/dags
AIRFLOW__CORE__EXECUTOR=LocalExecutor
AIRFLOW__CORE__PARALLELISM=4
AIRFLOW__CORE__FERNET_KEY=$FERNET_KEY
AIRFLOW__API__HOST=127.0.0.1
AIRFLOW__API__PORT=${PORT:-8080}
AIRFLOW__API__BASE_URL=http://localhost:$AIRFLOW__API__PORT
AIRFLOW__API__SECRET_KEY=$API_SECRET
AIRFLOW__API_AUTH__JWT_SECRET=$JWT_SECRET
AIRFLOW__CORE__EXECUTION_API_SERVER_URL=http://127.0.0.1:$AIRFLOW__API__PORT/execution/
PHONE_INGEST_CONFIG=${PHONE_INGEST_CONFIG:-$PWD/project/phone.toml}
set +a

mkdir -p -m 700 "$AIRFLOW_HOME"
echo "Starting Airflow. Its messages are in $AIRFLOW_HOME/*.log"
deploy/bootstrap.sh >"$AIRFLOW_HOME/bootstrap.log" 2>&1

trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT
# Not `airflow standalone`, whose log servers listen on every interface.
airflow api-server >"$AIRFLOW_HOME/api-server.log" 2>&1 &
airflow dag-processor >"$AIRFLOW_HOME/dag-processor.log" 2>&1 &
airflow scheduler --skip-serve-logs >"$AIRFLOW_HOME/scheduler.log" 2>&1 &
airflow triggerer --skip-serve-logs >"$AIRFLOW_HOME/triggerer.log" 2>&1 &
echo "Open $AIRFLOW__API__BASE_URL in a moment, and log in as admin with ADMIN_PASSWORD from .env"
while (($(jobs -rp | wc -l) == 4)); do sleep 1; done
echo "A part of Airflow has stopped: see its log" >&2
exit 1
