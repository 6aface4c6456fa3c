import sys

import mne
import numpy as np
import pytest
from scipy.io import savemat

from tests.support.fake_files import brain_uv, read_eeg
from towerwatch.errors import InputError

NAMES, BRAIN = ["Fp1", "Cz", "HEOG"], brain_uv(3, 8)
TIMES_S = np.arange(2000) / 250
PAUSED_S = TIMES_S + 6 * (TIMES_S >= 4)


def brainvision(folder, paused=False):
    BRAIN.T.astype("<f4").tofile(folder / "a.eeg")
    (folder / "a.vhdr").write_text(
        "Brain Vision Data Exchange Header File Version 1.0\n[Common Infos]\n"
        "DataFile=a.eeg\nMarkerFile=a.vmrk\n"
        "DataFormat=BINARY\nDataOrientation=MULTIPLEXED\nNumberOfChannels=3\nSamplingInterval=4000\n"
        "[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n[Channel Infos]\n"
        + "".join(f"Ch{number}={name},,1,uV\n" for number, name in enumerate(NAMES, 1))
    )
    (folder / "a.vmrk").write_text(
        "Brain Vision Data Exchange Marker File, Version 1.0\n[Common Infos]\nDataFile=a.eeg\n"
        "[Marker Infos]\nMk1=New Segment,,1,1,0,20240301120000000000\n"
        + "Mk2=New Segment,,1001,1,0,20240301120010000000\n"
        * paused
    )
    return folder / "a.vhdr", folder / "a.eeg"


def eeglab(folder, paused=False):
    BRAIN.T.astype("<f4").tofile(folder / "a.fdt")
    events = np.array(
        [("boundary", 1000.5, 1500.0)][:paused], [("type", "O"), ("latency", "O"), ("duration", "O")]
    )
    channels = np.array([(name,) for name in NAMES], [("labels", "O")])
    facts = {"nbchan": 3, "pnts": 2000, "trials": 1, "srate": 250.0, "xmin": 0.0, "data": "a.fdt"}
    savemat(folder / "a.set", {"EEG": {**facts, "chanlocs": channels, "event": events}}, appendmat=False)
    return folder / "a.set", folder / "a.fdt"


def fif(folder, paused=False):
    values = np.insert(BRAIN, [1000] * 1500 * paused, 0, axis=1) if paused else BRAIN
    raw = mne.io.RawArray(values / 1e6, mne.create_info(NAMES, 250, ["eeg", "eeg", "eog"]), verbose="error")
    raw.annotations.append([4] * paused, [6] * paused, ["BAD_ACQ_SKIP"] * paused)
    raw.save(folder / "a.fif", verbose="error")
    return folder / "a.fif", folder / "a.fif"


@pytest.mark.parametrize("write", [brainvision, eeglab, fif])
@pytest.mark.parametrize("paused", [False, True])
def test_either_file_gives_the_scalp_channels_and_a_pause_stays_a_gap(tmp_path, write, paused, caplog):
    for path in write(tmp_path, paused):
        times_s, samples_uv, block = read_eeg(path)
        assert (block.channels, block.rate_hz) == (("Fp1", "Cz"), 250)
        np.testing.assert_allclose(samples_uv, BRAIN[:2], rtol=1e-6)
        np.testing.assert_allclose(times_s, PAUSED_S if paused else TIMES_S, atol=1e-9)
    assert ("The rest was read" in caplog.text) == paused


@pytest.mark.parametrize("write", [brainvision, eeglab, fif])
def test_cut_samples_are_read_up_to_the_cut_and_a_broken_header_is_refused(tmp_path, write, caplog):
    header, samples = write(tmp_path)
    samples.write_bytes(samples.read_bytes()[:15_001])
    samples_uv = read_eeg(header)[1]
    assert 1000 <= samples_uv.shape[1] <= 1250
    np.testing.assert_allclose(samples_uv, BRAIN[:2, : samples_uv.shape[1]], rtol=1e-6)
    assert "its end is cut off" in caplog.text
    header.write_bytes(header.read_bytes()[:70])
    with pytest.raises(InputError, match="MNE cannot read"):
        read_eeg(header)


def test_without_mne_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mne", None)
    with pytest.raises(InputError, match=r"\[mne\] extra"):
        read_eeg(brainvision(tmp_path)[0])
