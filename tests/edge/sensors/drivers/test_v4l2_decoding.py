import cv2
import numpy as np

from tests.support.fake_cameras import FakeV4l2
from tests.support.fake_device import listening
from towerwatch.sensors.jpeg import JpegDecoder

RAMP = np.tile(np.arange(0, 256, 4, dtype=np.uint8), (48, 1))
COLOUR = cv2.cvtColor(RAMP, cv2.COLOR_GRAY2BGR)
JPEG = cv2.imencode(".jpg", COLOUR)[1].reshape(1, -1)


def test_colour_formats_come_as_full_range_grey(monkeypatch):
    for pixel_format, data in (("MJPG", JPEG), ("YUYV", cv2.cvtColor(COLOUR, cv2.COLOR_BGR2YUV_YUYV))):
        with FakeV4l2(monkeypatch, pixel_format, data) as camera, listening(camera.settings()) as sensor:
            assert np.abs(sensor.next_sample().image.astype(int) - RAMP).max() <= 2


def test_a_broken_frame_repeats_the_last_good_one_in_silence(capfd):
    decode = JpegDecoder(48, 64)
    assert decode(b"").shape == (48, 64)
    good = decode(JPEG)
    assert np.array_equal(decode(b"\xff\xd8 broken"), good) and good.max() > 240
    padded = JPEG.tobytes()[:-2] + bytes(40) + JPEG.tobytes()[-2:]
    assert np.array_equal(JpegDecoder(48, 64)(padded), good) and not capfd.readouterr().err
