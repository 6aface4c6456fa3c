"""`rtsp://HOST/PATH`: a network camera, through FFmpeg."""

import threading
import time
from collections.abc import Generator
from contextlib import suppress

from towerwatch.samples import Frame
from towerwatch.sensors.driver import DeviceError
from towerwatch.sensors.settings import CameraSettings

KINDS = ("camera",)
PORT = 554

# Left to itself FFmpeg would also try multicast.
_OPTIONS = {"rtsp_transport": "tcp+udp", "rtsp_flags": "prefer_tcp", "allowed_media_types": "video"}


def stream(settings: CameraSettings, stop: threading.Event) -> Generator[Frame]:
    import av

    from towerwatch.sensors.decoding import Grey, video_stream

    url, limits_s = f"rtsp://{settings.address.removeprefix('//')}", (settings.connect_s, settings.silence_s)
    failure = "it does not open ({}); check the camera's address, path, user and password"
    try:
        with video_stream(url, timeout=limits_s, options=_OPTIONS) as video:
            failure = "the picture stopped ({}); check the camera and its network"
            grey = Grey(video, settings.pixel_aspect)
            # Reading without pause keeps FFmpeg's queue empty, so a frame's arrival is its time.
            for packet in video.container.demux(video):
                if stop.is_set():
                    return
                # A damaged packet costs its own picture only.
                with suppress(av.InvalidDataError):
                    yield from (grey.frame(time.monotonic(), frame) for frame in packet.decode())
    except av.FFmpegError as error:
        # The error's full text holds the password.
        raise DeviceError(failure.format(error.strerror)) from None
    except IndexError:
        raise DeviceError("it sends no video; check the path") from None
