import gzip
import json

import numpy as np
import pytest

from tests.support.fake_device import LOOPBACK, FakeServer, listening, stacked
from tests.support.fake_files import read_gaze
from tests.support.fake_tobii import TRACKED, FakeTobii
from towerwatch.errors import InputError
from towerwatch.runtime.sources import LiveSensors
from towerwatch.sensors.drivers import tobii
from towerwatch.sensors.settings import GazeSettings


def test_gaze_arrives_in_degrees_and_lost_tracking_is_no_closure():
    one_eye = {**TRACKED, "eyeleft": {}}
    with FakeTobii([TRACKED, {}, one_eye]) as glasses, listening(glasses.settings()) as sensor:
        blocks = sensor.at_least(30)
    direction, pupil = stacked(blocks, "direction_deg"), stacked(blocks, "pupil_mm")
    lost = np.isnan(direction[:, 0])
    assert np.unique(direction[~lost], axis=0) == pytest.approx(np.array([[45, 0]]))
    assert lost.mean() == pytest.approx(1 / 3, abs=0.1)
    assert np.isnan(pupil[lost]).all()
    assert {str(row) for row in pupil[~lost].tolist()} == {"[3.4, 3.6]", "[nan, 3.6]"}
    assert all(block.lid_opening is None for block in blocks)
    assert np.median(np.diff(stacked(blocks, "times_s"))) == pytest.approx(0.01, rel=0.03)


def test_the_keepalive_is_repeated(monkeypatch):
    monkeypatch.setattr(tobii, "_KEEPALIVE_S", 0.02)
    with FakeTobii() as glasses, listening(glasses.settings()) as sensor:
        sensor.until(lambda: glasses.keepalives > 3)
    assert glasses.keepalives > 3


def test_garbled_messages_are_skipped():
    garbage = ["{", "[]", '{"signal":41,"body":[NaN,{}]}', '{"signal":41,"body":[1,{"gaze3d":"x"}]}', ""]
    with FakeTobii([*garbage, TRACKED], rate_hz=500) as glasses, listening(glasses.settings()) as sensor:
        assert (stacked(sensor.at_least(10), "pupil_mm") == [3.4, 3.6]).all()
    assert not sensor.faults


def test_a_refusal_is_passed_on():
    with FakeTobii(refusal="no head unit") as glasses, listening(glasses.settings()) as sensor:
        assert "no head unit" in sensor.next_fault().detail


def test_another_kind_of_server_is_named_as_such():
    def web_server(client):
        client.recv(4096)
        client.sendall(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")

    with (
        FakeServer() as server,
        listening(GazeSettings(source=f"tobii:{LOOPBACK}:{server.listen(web_server)}")) as sensor,
    ):
        assert "not Tobii" in sensor.next_fault().detail


@pytest.mark.parametrize(("address", "advice"), [("", "HOST"), ("a:port", "PORT"), ("tg03b-1.local", "mDNS")])
def test_unusable_addresses_are_refused(address, advice):
    with pytest.raises(InputError, match=advice):
        LiveSensors({"gaze": GazeSettings(source=f"tobii:{address}")})


def test_a_real_recording_played_over_the_wire_reads_as_the_file_does(real_data):
    path = real_data / "devices/tobii_g3/gazedata.gz"
    samples = [json.loads(line)["data"] for line in gzip.decompress(path.read_bytes()).splitlines()]
    with FakeTobii(samples) as glasses, listening(glasses.settings()) as sensor:
        live = stacked(sensor.at_least(100), "direction_deg")
    tracked = set(live[np.isfinite(live[:, 0]), 0].tolist())
    assert len(tracked) > 50
    assert tracked <= set(read_gaze(path)["direction_deg"][:, 0].tolist())
