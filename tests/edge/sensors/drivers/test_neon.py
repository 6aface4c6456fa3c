import struct
import sys

import numpy as np
import pytest

from tests.support.fake_device import listening, stacked
from tests.support.fake_neon import RATE_HZ, FakeNeon, payload

pytest.importorskip("pupil_labs.realtime_api")


def test_gaze_lids_and_worn():
    payloads = [payload(1200, 300), payload(aperture_mm=0), payload(worn=False, aperture_mm=0)]
    with FakeNeon(payloads) as phone, listening(phone.settings()) as sensor:
        blocks = sensor.at_least(30)
    lid, worn = stacked(blocks, "lid_opening")[:, 0], stacked(blocks, "worn")
    looking = lid > 0
    assert set(lid[worn].round(3)) == {0.8, 0}
    assert stacked(blocks, "direction_deg")[looking][0] == pytest.approx([25.75, 19.25])
    assert stacked(blocks, "pupil_mm")[looking][0] == pytest.approx([3.5, 3.5])
    assert (~worn).any()
    assert np.isnan(lid[~worn]).all()


def test_without_eye_state_there_are_no_lids():
    with FakeNeon([struct.pack("!ffB", 800, 600, 255)]) as phone, listening(phone.settings()) as sensor:
        block = sensor.next_sample()
    assert block.lid_opening is None
    assert block.pupil_mm is None


def test_every_sample_of_a_bursty_stream_arrives_with_its_device_time():
    """pupil-labs/pl-realtime-api#51"""
    numbered = [payload(pupil_mm=2 + number / 1000) for number in range(2000)]
    with FakeNeon(numbered, backlog=True) as phone, listening(phone.settings()) as sensor:
        blocks = sensor.at_least(2000)
    assert np.round((stacked(blocks, "pupil_mm")[:, 0] - 2) * 1000).tolist() == list(range(2000))
    taken_s = phone.first_taken_s + np.arange(2000) / RATE_HZ
    assert stacked(blocks, "times_s") == pytest.approx(taken_s, abs=0.02)


@pytest.mark.parametrize("flaw", [{"payloads": []}, {"reports": False}])
def test_a_phone_that_plays_nothing_is_reported_and_tried_again(flaw):
    """pupil-labs/pl-realtime-api#44"""
    with FakeNeon(**flaw) as phone, listening(phone.settings(silence_s=0.2, connect_s=0.4)) as sensor:
        sensor.next_fault("no data")
        sensor.until(lambda: phone.plays >= 2)
    assert not sensor.samples


@pytest.mark.parametrize(
    ("flaw", "advice"),
    [
        ({"glasses": False}, "plug them"),
        ({"payloads": [struct.pack("!ffBff", 1, 1, 255, 1, 1)]}, "binocular"),
        ({"payloads": [b"odd"]}, "update"),
    ],
)
def test_faults_name_their_fix(flaw, advice, capfd):
    with FakeNeon(**flaw) as phone, listening(phone.settings()) as sensor:
        assert advice in sensor.next_fault().detail
    assert capfd.readouterr().err == ""


def test_the_missing_extra_is_a_fault(monkeypatch):
    monkeypatch.setitem(sys.modules, "pupil_labs.realtime_api", None)
    with FakeNeon() as phone, listening(phone.settings()) as sensor:
        assert "[neon]" in sensor.next_fault().detail


def test_a_real_recording_played_over_the_wire(real_data):
    gaze = np.fromfile(real_data / "devices/neon/gaze ps1.raw", "<f4").reshape(-1, 2)
    eyes = np.fromfile(real_data / "devices/neon/eye_state ps1.raw", "<f4").reshape(-1, 20)
    payloads = [struct.pack("!ffB20f", *point, 255, *eye) for point, eye in zip(gaze, eyes, strict=True)]
    with FakeNeon(payloads, backlog=True) as phone, listening(phone.settings()) as sensor:
        assert stacked(sensor.at_least(len(eyes)), "lid_opening") == pytest.approx(eyes[:, [16, 19]] / 10)
