#!/usr/bin/env bash
# Prepares Airflow's database. It runs at every start, and keeps what an administrator has changed.
set -euo pipefail

airflow db migrate
airflow pools get gpu >/dev/null 2>&1 || airflow pools set gpu 1 "One slot for each worker on the gpu queue"
airflow users create --role Admin --username admin --password "$ADMIN_PASSWORD" \
    --firstname Phoné --lastname Administrator --email admin@localhost
airflow roles add-perms Viewer User --action can_read --resource Plugins # or the desk is in no menu

if [[ ${PHONE_INGEST_STORE:-} == s3://* && ${AWS_ENDPOINT_URL:-} ]]; then
    python - <<'PYTHON'
import os

import boto3

s3, bucket = boto3.client("s3"), os.environ["PHONE_INGEST_STORE"].split("/")[2]
if bucket not in [found["Name"] for found in s3.list_buckets()["Buckets"]]:
    s3.create_bucket(Bucket=bucket)
PYTHON
    airflow connections get phone_store >/dev/null 2>&1 || airflow connections add phone_store --conn-type generic \
        --conn-login "$AWS_ACCESS_KEY_ID" --conn-password "$AWS_SECRET_ACCESS_KEY" \
        --conn-extra "{\"endpoint_url\": \"$AWS_ENDPOINT_URL\", \"region_name\": \"$AWS_DEFAULT_REGION\"}"
fi
