from towerwatch.check import sensors
from towerwatch.config import load_console
from towerwatch.runtime.models import load_models
from towerwatch.sensors.drivers import brainflow


def test_a_headset_that_takes_a_while_to_connect_is_waited_for(monkeypatch):
    stream = brainflow.stream
    monkeypatch.setattr(brainflow, "stream", lambda settings, stop: stop.wait(1.5) or stream(settings, stop))
    monkeypatch.setattr(sensors, "_FAULT_STANDS_S", 0.1)
    monkeypatch.setitem(sensors._LISTEN_S, "eeg", 0.1)
    config = load_console(None, None, {"eeg": {"source": "brainflow:synthetic", "silence_s": 0.7}})
    assert "eeg" in sensors.listen(config, load_models(config)).first_s
