"""An RTSP server with one track, and a network camera built on it."""

import base64
import re
import socket
import struct
from contextlib import ExitStack

import cv2
import numpy as np

from tests.support.fake_device import LOOPBACK, QUICK, FakeServer
from towerwatch.sensors.settings import CameraSettings

CLOCK_HZ = 90_000
_PAYLOAD_TYPE = 96
_NTP_TO_UNIX_S = 2_208_988_800


class Track:
    """Sends RTP and RTCP to one client, over UDP or inside the RTSP connection."""

    def __init__(self, connection, udp, client_port):
        self._connection, self._udp, self._client_port = connection, udp, client_port
        self._sequence = 0
        self.ended = False

    def packet(self, time_s, payload):
        self._sequence += 1
        ticks = round(time_s * CLOCK_HZ) % 2**32
        self._send(
            0, struct.pack("!BBHII", 0x80, 0x80 | _PAYLOAD_TYPE, self._sequence % 2**16, ticks, 1) + payload
        )

    def sender_report(self, time_s, unix_s):
        ntp = round((unix_s + _NTP_TO_UNIX_S) * 2**32)
        self._send(1, struct.pack("!BBHIQIII", 0x80, 200, 6, 1, ntp, round(time_s * CLOCK_HZ) % 2**32, 0, 0))

    def _send(self, channel, data):
        if self.ended:
            raise ConnectionAbortedError
        if self._client_port:
            self._udp.sendto(data, (LOOPBACK, self._client_port + channel))
        else:
            self._connection.sendall(struct.pack("!cBH", b"$", channel, len(data)) + data)


class FakeRtsp(FakeServer):
    """Subclasses give `medium`, `encoding` and `play(track)`."""

    def __init__(self, login=None):
        super().__init__()
        self._login = login and f"Basic {base64.b64encode(login.encode()).decode()}"
        self.plays = 0
        self.rtsp_port = self.listen(self._serve_rtsp)

    def _serve_rtsp(self, connection):
        with ExitStack() as stack:
            lines = stack.enter_context(connection.makefile("rb"))
            udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            udp.bind((LOOPBACK, 0))
            while request := read_request(lines):
                method, status, headers, body = request.split()[0], "200 OK", {"Session": "1"}, ""
                if self._login and self._login not in request:
                    status, headers = "401 Unauthorized", {"WWW-Authenticate": 'Basic realm="camera"'}
                elif method == "OPTIONS":
                    headers = {"Public": "OPTIONS, DESCRIBE, SETUP, PLAY, TEARDOWN"}
                elif method == "DESCRIBE":
                    headers, body = {"Content-Type": "application/sdp"}, self._description()
                elif method == "SETUP":
                    headers["Transport"] = re.search(r"Transport: (\S+)", request)[1]
                    ports = re.search(r"client_port=(\d+)", request)
                    track = Track(connection, udp, ports and int(ports[1]))
                    stack.callback(setattr, track, "ended", True)
                headers |= {"CSeq": re.search(r"CSeq: (\d+)", request)[1], "Content-Length": len(body)}
                head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
                connection.sendall(f"RTSP/1.0 {status}\r\n{head}\r\n{body}".encode())
                if method == "PLAY" and status == "200 OK":
                    self.plays += 1
                    self.spawn(self.play, track)

    def _description(self):
        return (
            f"v=0\r\no=- 0 0 IN IP4 {LOOPBACK}\r\ns=fake\r\nc=IN IP4 {LOOPBACK}\r\nt=0 0\r\n"
            f"m={self.medium} 0 RTP/AVP {_PAYLOAD_TYPE}\r\n"
            f"a=rtpmap:{_PAYLOAD_TYPE} {self.encoding}/{CLOCK_HZ}\r\n"
        )


def read_request(lines):
    """The head of the next RTSP or HTTP request; empty when the client has gone."""
    while lines.peek(1)[:1] == b"$":
        lines.read(struct.unpack("!xxH", lines.read(4))[0])
    head = b""
    while (line := lines.readline()).strip():
        head += line
    return head.decode()


class FakeNetworkCamera(FakeRtsp):
    """Sends MPEG-4 pictures of one grey level."""

    medium, encoding = "video", "MP4V-ES"
    LEVEL, SIZE_PX, FPS = 150, (64, 48), 500

    def __init__(self, folder, login=None):
        super().__init__(login)
        self.mute = False
        self.garbled = 0
        path = folder / "picture.m4v"
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 25, self.SIZE_PX)
        writer.write(np.full((*self.SIZE_PX[::-1], 3), self.LEVEL, np.uint8))
        writer.release()
        reader = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
        picture = reader.read()[1].tobytes()
        self._picture = (
            reader.retrieve(flag=int(reader.get(cv2.CAP_PROP_CODEC_EXTRADATA_INDEX)))[1].tobytes() + picture
        )
        reader.release()

    def settings(self, login="", **more):
        return CameraSettings(source=f"rtsp://{login}{LOOPBACK}:{self.rtsp_port}/live", **{**QUICK, **more})

    def play(self, track):
        for numbers in self.due_samples(self.FPS):
            for number in () if self.mute else numbers:
                track.packet(number / 25, b"\xff" * 99 if self.garbled else self._picture)
                self.garbled = max(self.garbled - 1, 0)
