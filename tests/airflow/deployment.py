"""Runs docker-compose.yml's own commands and settings as processes on loopback, for want of a Docker engine."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import boto3
import httpx
import psutil
from botocore.config import Config

from tests.conftest import ROOT
from tests.services import free_ports, seaweedfs_options, until

PROGRAMS = "docker-compose", "weed", "postgres", "redis-server", "chromium"
PORTS = {"postgres": 5432, "redis": 6379, "seaweedfs": 8333, "api-server": 8080}
STEWARD, VIEWER = "marta", "guest"
IN_A_HURRY = {
    "AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": "1",
    "AIRFLOW__CORE__MAX_MAP_LENGTH": "2",  # so that a few recordings are more batches than Airflow can map
    "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "40",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "2",
    "AIRFLOW__FAB__AUTH_RATE_LIMITED": "False",
}


def compose_config(folder, *options):
    subprocess.run([sys.executable, ROOT / "deploy/write_secrets.py", folder / ".env"], check=True)
    command = ["docker-compose", "--env-file", folder / ".env", *options, "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=ROOT))


class Deployment:
    def __init__(self, folder):
        self.folder, self.config, self.running = folder, compose_config(folder), {}
        self.secrets = dict(line.split("=", 1) for line in (folder / ".env").read_text().split())
        self.ports = dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
        self.url, self.notices = f"http://127.0.0.1:{self.ports['api-server']}", folder / "notices.txt"
        self.database = Path(tempfile.mkdtemp())

    def up(self):
        self._start_postgres()
        self._spawn("redis", [*self._command("redis"), "--bind", "127.0.0.1", "--port", str(self.ports["redis"])])
        (keys := self.folder / "s3.json").write_text(self.config["configs"]["s3-keys"]["content"])
        (data := self.folder / "seaweedfs").mkdir()
        local = (
            f"-dir={data}",
            f"-s3.config={keys}",
            "-s3.ip.bind=127.0.0.1",
            *seaweedfs_options(self.ports["seaweedfs"]),
        )
        self._spawn("seaweedfs", ["weed", *self._command("seaweedfs"), *local])
        until(lambda: _answers(f"http://127.0.0.1:{self.ports['seaweedfs']}/healthz"), "SeaweedFS is up")
        assert self.start("bootstrap").wait() == 0, self.log("bootstrap")
        del self.running["bootstrap"]
        for service in ("api-server", "dag-processor", "scheduler", "worker", "cpu-worker"):
            self.start(service)
        self.wait(lambda: _answers(f"{self.url}/api/v2/version"), "the API server is up")
        self.api = self.client("admin")
        for name, role in ((STEWARD, "User"), (VIEWER, "Viewer")):
            user = {"username": name, "email": f"{name}@example.org", "first_name": name, "last_name": "of the tests"}
            user |= {"password": self.secrets["ADMIN_PASSWORD"], "roles": [{"name": role}]}
            self.api.post("/auth/fab/v1/users", json=user).raise_for_status()
        count = len(list(ROOT.glob("dags/*.py")))
        self.wait(lambda: self.get("dags")["total_entries"] == count, "the DAGs are parsed")

    def down(self):
        for service in list(self.running):
            self.kill(service)
        shutil.rmtree(self.database)

    def start(self, service):
        named = ["--celery-hostname", f"{service}@localhost"] if service.endswith("worker") else []
        return self._spawn(service, [*self._command(service), *named], env=self.environment(service))

    def kill(self, service):
        """With all its descendants, as when a machine loses power."""
        process = self.running.pop(service)
        with suppress(psutil.NoSuchProcess):
            process.suspend()
            for member in (*process.children(recursive=True), process):
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()
        (self.folder / f"{service}.pid").unlink(missing_ok=True)

    def command_lines(self, service):
        for child in self.running[service].children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                yield " ".join(child.cmdline())

    def environment(self, service):
        """With no AWS keys but those that the compose file gives it."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "AIRFLOW"))}
        stated = {name: self._local(value) for name, value in self.config["services"][service]["environment"].items()}
        notifier = {"path": str(self.notices), "text": "{{ ti.dag_id }}.{{ ti.task_id }}: {{ exception }}"}
        return (inherited | stated | IN_A_HURRY) | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": f"{ROOT}{os.pathsep}{os.environ['PYTHONPATH']}",
            "PHONE_INGEST_CONFIG": str(self.folder / "phone.toml"),
            "AIRFLOW_HOME": str(self.folder / "airflow"),
            "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "dags"),
            "AIRFLOW__API__BASE_URL": self.url,
            "AIRFLOW__API__HOST": "127.0.0.1",
            "AIRFLOW__API__PORT": str(self.ports["api-server"]),
            "AIRFLOW__PHONE_INGEST__NOTIFIER": "tests.standins.notifier.FileNotifier",
            "AIRFLOW__PHONE_INGEST__NOTIFIER_KWARGS": json.dumps(notifier),
        }

    def client(self, user):
        login = {"username": user, "password": self.secrets["ADMIN_PASSWORD"]}
        token = httpx.post(f"{self.url}/auth/token", json=login, timeout=120).raise_for_status().json()["access_token"]
        return httpx.Client(base_url=self.url, headers={"Authorization": f"Bearer {token}"}, timeout=120)

    def s3(self, who):
        keys = {
            "aws_access_key_id": self.secrets[f"{who}_KEY_ID"],
            "aws_secret_access_key": self.secrets[f"{who}_SECRET"],
        }
        endpoint = f"http://127.0.0.1:{self.ports['seaweedfs']}"
        return boto3.client("s3", endpoint_url=endpoint, config=Config(signature_version="s3v4"), **keys)

    def get(self, path, **query):
        return self.api.get(f"/api/v2/{path}", params=query).raise_for_status().json()

    def trigger(self, dag, **conf):
        answer = self.api.post(f"/api/v2/dags/{dag}/dagRuns", json={"logical_date": None, "conf": conf})
        return answer.raise_for_status().json()

    def runs(self, dag="~"):
        return self.get(f"dags/{dag}/dagRuns", order_by="id", limit=100)["dag_runs"]

    def tasks(self, run):
        return self.get(f"{path_of(run)}/taskInstances")["task_instances"]

    def states(self, run):
        return {task["task_id"]: task["state"] for task in self.tasks(run)}

    def ended(self, run):
        """Its last state."""
        return self.wait(lambda: {self.get(path_of(run))["state"]} & {"success", "failed"}, f"{run} ends").pop()

    def question(self, run):
        """The text of the approval that it comes to wait for."""
        self.wait(lambda: self.states(run).get("approve") in ("awaiting_input", "failed", "upstream_failed"), "it asks")
        return self.get(f"{path_of(run)}/taskInstances/approve/-1/hitlDetails")["body"]

    def answer(self, run, user, option="Approve"):
        url = f"/api/v2/{path_of(run)}/taskInstances/approve/-1/hitlDetails"
        return self.client(user).patch(url, json={"chosen_options": [option], "params_input": {}}).status_code

    def settle(self):
        """Until no run is going on, and no release is about to start."""

        def is_idle():
            is_queued = self.get("dags/phone_release/assets/queuedEvents")["total_entries"]
            return not is_queued and all(run["state"] in ("success", "failed") for run in self.runs())

        self.wait(is_idle, "all runs have ended")

    def wait(self, condition, what):
        def checked():
            for service, process in self.running.items():
                assert process.poll() is None, f"{service} has stopped:\n{self.log(service)}"
            return condition()

        return until(checked, what)

    def log(self, service):
        return (self.folder / f"{service}.log").read_text()[-5_000:]

    def _start_postgres(self):
        user = "nobody" if os.geteuid() == 0 else None
        shutil.chown(self.database, user or os.geteuid())
        (password := self.database / "password").write_text(self.secrets["POSTGRES_PASSWORD"])
        options = {"user": user, "cwd": self.database}
        initdb = ["initdb", "data", "--username=airflow", f"--pwfile={password}", "--auth=scram-sha-256", "-E", "UTF8"]
        subprocess.run([*initdb, "--no-sync"], check=True, capture_output=True, **options)
        create = ["postgres", "--single", "-D", "data", "postgres"]
        subprocess.run(create, input=b"CREATE DATABASE airflow", check=True, capture_output=True, **options)
        listening = "-h", "127.0.0.1", "-p", str(self.ports["postgres"]), "-k", ""
        self._spawn("postgres", ["postgres", "-D", "data", "-F", *listening], **options)

    def _command(self, service):
        parts = self.config["services"][service]["command"]
        pid_file = str(self.folder / f"{service}.pid")
        return [part.replace("/opt/phone-ingest", str(ROOT)).replace("/tmp/worker.pid", pid_file) for part in parts]

    def _local(self, value):
        for host, port in PORTS.items():
            value = value.replace(f"{host}:{port}", f"127.0.0.1:{self.ports[host]}")
        return value

    def _spawn(self, service, command, **options):
        with (self.folder / f"{service}.log").open("a") as log:
            self.running[service] = psutil.Popen(command, stdout=log, stderr=log, **{"cwd": self.folder} | options)
        return self.running[service]


def path_of(run):
    return f"dags/{run['dag_id']}/dagRuns/{quote(run['dag_run_id'], safe='')}"


def _answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url).is_success
