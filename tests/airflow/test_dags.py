"""What must hold of every DAG and of the compose file, and the steps' decisions, with no server."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.airflow.deployment import compose_config
from tests.conftest import ROOT
from tests.services import require

DESCRIBE = """
import json, sys
from airflow.dag_processing.dagbag import DagBag
bag = DagBag("dags")
described = {
    id: {
        "is_documented": bool(dag.doc_md and dag.description),
        "untitled": [name for name in dag.params if not dag.params.get_param(name).schema.get("title")],
        "tasks": {t.task_id: [t.queue, t.pool, bool(t.on_failure_callback)] for t in dag.tasks},
    }
    for id, dag in bag.dags.items()
}
print(json.dumps({"errors": bag.import_errors, "dags": described, "modules": list(sys.modules)}))
"""


@pytest.fixture(scope="module")
def parsed(tmp_path_factory):
    """With settings that cannot be read, which must not take the DAGs away."""
    (broken := tmp_path_factory.mktemp("airflow") / "phone.toml").write_text("store = ")
    environment = os.environ | {"AIRFLOW_HOME": str(broken.parent), "PHONE_INGEST_CONFIG": str(broken)}
    return json.loads(
        subprocess.check_output([sys.executable, "-c", DESCRIBE], cwd=ROOT, env=environment).splitlines()[-1]
    )


def test_the_dags_parse_without_the_pipeline_or_any_model_library(parsed):
    assert parsed["errors"] == {}
    assert parsed["dags"].keys() == {path.stem for path in ROOT.glob("dags/*.py")}
    assert {"torch", "onnxruntime", "deltalake", "phone_ingest.pipeline"}.isdisjoint(parsed["modules"])


def test_every_dag_explains_itself_and_only_model_work_goes_to_the_gpu(parsed):
    for dag in parsed["dags"].values():
        assert (dag["is_documented"], dag["untitled"]) == (True, [])
        for task, placed in dag["tasks"].items():
            assert placed == (["gpu", "gpu", False] if task == "analyse" else ["default", "default_pool", True])


@pytest.mark.parametrize(("options", "worker"), [((), "cpu-worker"), (("--profile", "gpu"), "gpu-worker")])
def test_the_compose_file_is_pinned_checked_and_closed_to_other_machines(tmp_path, options, worker):
    require("docker-compose")
    services = compose_config(tmp_path, *options)["services"]
    assert [name for name, service in services.items() if "gpu" in (service["command"] or ())] == [worker]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["bootstrap"]
    for service in services.values():
        assert (
            re.search(r":\d+\.\d+", service["image"])
            if "image" in service
            else service["build"]["context"] == str(ROOT)
        )
        assert {port["host_ip"] for port in service.get("ports", ())} <= {"127.0.0.1"}
    assert not re.search("AWS_SECRET|JWT|SQL_ALCHEMY|FERNET", " ".join(services[worker]["environment"]))


def test_secrets_are_private_different_everywhere_and_never_replaced(tmp_path):
    def written(name):
        subprocess.run([sys.executable, ROOT / "deploy/write_secrets.py", tmp_path / name], check=True)
        return set((tmp_path / name).read_text().splitlines())

    first = written("one")
    assert written("one") == first
    assert {line.partition("=")[0] for line in first & written("other")} == {"PHONE_UID", "COMPOSE_PROFILES"}
    assert (tmp_path / "one").stat().st_mode & 0o077 == 0
