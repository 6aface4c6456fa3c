"""Small recordings in the formats that devices and tools save."""

import gzip
import json
import struct

import cv2
import edfio
import numpy as np

from tests.support.fake_device import stacked
from towerwatch.files.recorded import open_recorded
from towerwatch.sensors.settings import EegSettings, GazeSettings


def brain_uv(channels=4, seconds=4, rate_hz=250):
    """Alpha and noise, to two decimals."""
    times_s = np.arange(round(seconds * rate_hz)) / rate_hz
    noise = np.random.default_rng(channels).normal(0, 8, (channels, len(times_s)))
    return np.round(20 * np.sin(2 * np.pi * 10 * times_s) + noise, 2)


def read_eeg(path, **settings):
    """The times, the samples and the first block."""
    blocks = list(open_recorded(EegSettings(source=str(path), **settings)))
    return stacked(blocks, "times_s"), stacked(blocks, "samples_uv"), blocks[0]


def read_gaze(path, **settings):
    """Each field of the blocks, joined."""
    blocks = list(open_recorded(GazeSettings(source=str(path), **settings)))
    names = ("times_s", "direction_deg", "pupil_mm", "lid_opening", "worn")
    return {name: None if getattr(blocks[0], name) is None else stacked(blocks, name) for name in names}


def write_table(path, header, columns, delimiter=",", above=""):
    rows = [delimiter.join(map(str, row)) for row in zip(*columns, strict=True)]
    path.write_text(above + "\n".join(([delimiter.join(header)] if header else []) + rows) + "\n", "utf-8")
    return path


def write_edf(path, labels, values, rate_hz=250, unit="uV", limit=None, bdf=False):
    signal, recording = (edfio.BdfSignal, edfio.Bdf) if bdf else (edfio.EdfSignal, edfio.Edf)
    limits = limit and (-limit, limit)
    signals = [
        signal(row, rate_hz, label=label, physical_dimension=unit, physical_range=limits)
        for label, row in zip(labels, values, strict=True)
    ]
    recording(signals, annotations=()).write(path)
    return path


def write_tobii(path, samples, stamps_s=None):
    stamps_s = 0.5 + np.arange(len(samples)) / 100 if stamps_s is None else stamps_s
    lines = [
        json.dumps({"type": "gaze", "timestamp": stamp_s, "data": sample})
        for stamp_s, sample in zip(stamps_s, samples, strict=True)
    ]
    path.write_bytes(gzip.compress("\n".join([*lines, ""]).encode(), 1))
    return path


def write_video(path, count=50, fps=10, codec="MJPG"):
    """Each frame's grey level is five times its number, under noise that keeps the frames large."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), fps, (64, 48))
    noise = np.random.default_rng(0).integers(0, 5, (count, 48, 64, 3))
    for number in range(count):
        writer.write((5 * number % 250 + noise[number]).astype(np.uint8))
    writer.release()
    return path


def write_neon(folder, times_s, xy_px, aperture_mm, worn, part=1):
    eye = [
        "pupil_diameter_{}_mm",
        *(f"{name}_{{}}_{axis}" for name in ("eyeball_center", "optical_axis") for axis in "xyz"),
    ]
    lid = ["eyelid_angle_top_{}", "eyelid_angle_bottom_{}", "eyelid_aperture_{}_mm"]
    names = [name.format(side) for group in (eye, lid) for side in ("left", "right") for name in group]
    eye_state = np.ones((len(times_s), len(names)), "<f4")
    eye_state[:, [0, 7]] = 3.25, 3.5
    eye_state[:, 16] = eye_state[:, 19] = aperture_mm
    folder.mkdir(exist_ok=True)
    (folder / "eye_state.dtype").write_text(
        "[\n" + "".join(f'("{name}", "float32"),\n' for name in names) + "]"
    )
    stamps_ns = 1_760_000_000 * 10**9 + np.round(np.array(times_s) * 1e9).astype("<i8")
    for name, values in (("gaze", np.array(xy_px, "<f4")), ("eye_state", eye_state)):
        values.tofile(folder / f"{name} ps{part}.raw")
        stamps_ns.tofile(folder / f"{name} ps{part}.time")
    (255 * np.array(worn, "u1")).tofile(folder / f"worn ps{part}.raw")
    return folder


class XdfWriter:
    def __init__(self):
        self.data = bytearray(b"XDF:")
        self._chunk(1, b"<?xml version='1.0'?><info><version>1.0</version></info>")

    def _chunk(self, tag, content):
        self.data += struct.pack("<BIH", 4, len(content) + 2, tag) + content

    def stream(self, number, name, kind, rate_hz, channels, source_id=""):
        described = "".join(
            "<channel>" + "".join(f"<{key}>{value}</{key}>" for key, value in channel.items()) + "</channel>"
            for channel in channels
        )
        xml = (
            f"<info><name>{name}</name><type>{kind}</type><channel_count>{len(channels)}</channel_count>"
            f"<nominal_srate>{rate_hz}</nominal_srate><channel_format>float32</channel_format>"
            f"<source_id>{source_id}</source_id><desc><channels>{described}</channels></desc></info>"
        )
        self._chunk(2, struct.pack("<I", number) + xml.encode())

    def samples(self, number, stamps_s, values):
        """A stamp of None is left for the reader to deduce."""
        rows = [
            (b"\0" if stamp_s is None else struct.pack("<Bd", 8, stamp_s)) + row.astype("<f4").tobytes()
            for stamp_s, row in zip(stamps_s, values, strict=True)
        ]
        self._chunk(3, struct.pack("<IBI", number, 4, len(rows)) + b"".join(rows))

    def clock_offset(self, number, time_s, offset_s):
        self._chunk(4, struct.pack("<Idd", number, time_s, offset_s))

    def boundary(self):
        self._chunk(5, bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4"))

    def write(self, path):
        path.write_bytes(self.data)
        return path
