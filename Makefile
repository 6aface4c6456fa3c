PYTHON ?= python$(file <.python-version)
# Tests wait on sockets and subprocesses more than they compute.
TEST_WORKERS ?= 4
# uv leaves each module to be compiled at its first use, and the tests start hundreds of processes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: board demo test lint bundle pins

demo: .venv-demo/ready
	.venv-demo/bin/towerwatch demo

board: .venv-board/ready
	.venv-board/bin/towerwatch board --simulate 15

.venv-board/ready: EXTRAS = ,demo

test: lint
	.venv-dev/bin/pytest -n $(TEST_WORKERS) --dist worksteal

lint: .venv-dev/ready
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy
	.venv-dev/bin/lint-imports --no-logo

# One environment per extra, so that the demo never waits for PyTorch.
.PRECIOUS: .venv-%/ready
.venv-%/ready: pyproject.toml hatch_build.py | .venv-tools/ready
	$(PYTHON) -m venv --clear .venv-$*
	.venv-tools/bin/uv pip install --quiet --python .venv-$* --editable ".[$*$(EXTRAS)]"
	touch $@

# make bundle [PYTHON_VERSION=3.14] [ARCH=aarch64] [EXTRA=DIR | WITHOUT_EEG=1] [NEON=1] [OUT=dist]
bundle: .venv-tools/ready
	.venv-tools/bin/python systemd/bundle.py $(if $(PYTHON_VERSION),--python $(PYTHON_VERSION)) \
		$(if $(ARCH),--arch $(ARCH)) $(if $(EXTRA),--extra "$(EXTRA)") $(if $(OUT),--out "$(OUT)") \
		$(if $(filter-out 0,$(WITHOUT_EEG)),--without-eeg) $(if $(filter-out 0,$(NEON)),--neon)

# The installer needs pip. LiteRT needs backports-strenum, whose 1.3 refuses Python 3.11 and later.
PIN = printf 'pip\nbackports-strenum<1.3' | .venv-tools/bin/uv pip compile pyproject.toml - \
	--universal --python-version $(file <.python-version) --quiet --no-annotate --custom-compile-command "make pins"

# Brings the bundle's pins in line with pyproject.toml, moving no pin that still fits.
pins: .venv-tools/ready
	$(PIN) --output-file systemd/pins.txt
	$(PIN) --output-file systemd/pins-neon.txt --extra neon --constraints systemd/pins.txt

.venv-tools/ready: .python-version
	$(PYTHON) -m venv --clear .venv-tools
	.venv-tools/bin/pip install --quiet --upgrade pip packaging uv
	touch $@
