PYTHON ?= python3
# Tests wait on sockets and subprocesses more than they compute.
TEST_WORKERS ?= 4

.PHONY: demo test lint

demo: .venv-demo/ready
	.venv-demo/bin/towerwatch demo

test: lint
	.venv-dev/bin/pytest -n $(TEST_WORKERS) --dist worksteal

lint: .venv-dev/ready
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy

# One environment per extra, so that the demo never waits for PyTorch.
.PRECIOUS: .venv-%/ready
.venv-%/ready: pyproject.toml hatch_build.py
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/pip install --quiet --editable ".[$*]"
	touch $@
