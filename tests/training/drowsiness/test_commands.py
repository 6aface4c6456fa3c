import json

import numpy as np
import pytest
from typer.testing import CliRunner

from towerwatch.drowsiness.model import load_model
from towerwatch.errors import InputError
from towerwatch_training.drowsiness.commands import app


def train(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def simulated_table(path, effect=1.0, people=8):
    random = np.random.default_rng(0)
    lines = ["fold,person,state,blink,frequency_z,amplitude_z,duration_z,opening_speed_z"]
    for person in range(people):
        for level, state in enumerate(("alert", "low_vigilance", "drowsy")):
            blinks = random.normal(0, 1, (50, 3)) + effect * level / 2 * np.array([-1, 1, -1])
            lines += [
                f"{person % 4},p{person},{state},{index},{level},{','.join(map(str, blink.round(3)))}"
                for index, blink in enumerate(blinks)
            ]
    path.write_text("\n".join(lines))
    return path


def test_a_fitted_model_loads_scores_and_has_a_card(tmp_path):
    table = simulated_table(tmp_path / "blinks.csv")
    train("fit", table, "--out", tmp_path / "own.json", "--source", "Simulated")
    assert min(load_model(tmp_path / "own.json").weights) > 0
    assert "Data: Simulated" in (tmp_path / "own.md").read_text()
    for options in ((), ("--shipped",), ("--model", tmp_path / "own.json")):
        assert json.loads(train("evaluate", table, "--json", *options))["auc"] == 1


def test_the_blink_rate_is_not_used(tmp_path):
    table = simulated_table(tmp_path / "blinks.csv", effect=0, people=40)
    assert json.loads(train("evaluate", table, "--json"))["auc"] == pytest.approx(0.5, abs=0.2)


def test_a_sorted_european_copy_scores_the_same(tmp_path):
    table = simulated_table(tmp_path / "blinks.csv", effect=0.2)
    header, *rows = table.read_text().replace(",", ";").replace(".", ",").splitlines()
    (other := tmp_path / "other.csv").write_text("\n".join(("Blinks", header.upper(), *sorted(rows)[::-1])))
    assert train("evaluate", other, "--json") == train("evaluate", table, "--json")


def test_a_person_in_two_folds_is_refused(tmp_path):
    table = simulated_table(tmp_path / "blinks.csv")
    table.write_text(table.read_text().replace("0,p0,drowsy", "1,p0,drowsy"))
    with pytest.raises(InputError, match="second fold"):
        train("evaluate", table)


def test_the_bundled_model_is_the_one_that_its_data_gives(real_data, tmp_path):
    table = real_data / "blinks/rldd.csv"
    train("fit", table, "--out", tmp_path / "again.json")
    assert load_model(tmp_path / "again.json").weights == pytest.approx(load_model().weights, abs=0.02)
    assert json.loads(train("evaluate", table, "--json"))["auc"] >= 0.88
