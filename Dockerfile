FROM python:3.11.14-slim-bookworm

# "airflow,torch" for a GPU worker. PyTorch brings CUDA's libraries, and the host only its driver.
ARG EXTRAS=airflow

WORKDIR /opt/phone-ingest
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY phone_ingest phone_ingest
RUN pip install --no-cache-dir --constraint constraints.txt ".[$EXTRAS]" && rm -r phone_ingest
COPY dags dags
COPY deploy deploy

# Any user in group 0 can run it, so that it can read a project folder as its owner.
ENV HOME=/home/phone USER=phone AIRFLOW_HOME=/home/phone/airflow AIRFLOW__CORE__DAGS_FOLDER=/opt/phone-ingest/dags
RUN mkdir -p $AIRFLOW_HOME/logs $HOME/.cache && chmod -R g+rwX $HOME
USER 1000:0
WORKDIR /project
