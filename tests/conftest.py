import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# The workers already fill the cores, and PyTorch's threads would spin against each other.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["LSLAPICFG"] = str(Path(__file__).with_name("lsl_api.cfg"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture(scope="session")
def real_data():
    if "TOWERWATCH_DATA" not in os.environ:
        pytest.skip("set TOWERWATCH_DATA to the folder of real recordings")
    return Path(os.environ["TOWERWATCH_DATA"])
