PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

ifneq ($(wildcard .models),)
export PHONE_INGEST_MODELS ?= $(CURDIR)/.models
endif

.PHONY: demo airflow deploy test lint models bench bench-gpu bench-scale constraints schemas

demo: .venv/base.installed
	$(BIN)/phone-ingest demo

test: models
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

airflow: .venv/airflow.installed project/phone.toml .env
	deploy/local.sh

deploy: project/phone.toml .env
	mkdir -p -m 700 backup
	chown -R $$(sed -n 's/^PHONE_UID=//p' .env) project backup
	docker compose up --detach --build --wait

project/phone.toml: | .venv/base.installed
	$(BIN)/phone-ingest init project
	mkdir -p project/inbox

.env: deploy/write_secrets.py
	$(PYTHON) deploy/write_secrets.py

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

models: .models/exported

# It writes docs/performance.md. AUDIO is a folder of recordings, in place of the default ones.
bench: models
	PHONE_INGEST_MODELS=$(CURDIR)/.models $(BIN)/python benchmarks/diarization.py $(AUDIO)

bench-gpu: models
	PHONE_INGEST_MODELS=$(CURDIR)/.models $(BIN)/python benchmarks/devices.py $(SENTENCES) $(if $(SCORED),--scored $(SCORED))

bench-scale: models
	PHONE_INGEST_MODELS=$(CURDIR)/.models $(BIN)/python benchmarks/scale.py

schemas: .venv/base.installed
	$(BIN)/python tools/write_schemas.py schemas

constraints: .venv/dev.installed
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/base.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv"
	$(INSTALL) --editable .
	@touch $@

.venv/airflow.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv, with Airflow"
	$(INSTALL) --editable '.[airflow]'
	@touch $@ .venv/base.installed

.venv/dev.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv, with PyTorch: about 7 GB"
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/base.installed .venv/airflow.installed

.models/exported: tools/export_test_models.py | .venv/dev.installed
	$(BIN)/python tools/export_test_models.py .models
	@touch $@
