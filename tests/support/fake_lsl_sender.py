"""The program behind `FakeOutlet`. Each line on stdin starts a sender, or kills the one that runs."""

import json
import os
import signal
import sys
import time

import numpy as np
import pylsl


def send(ready, kind, channels, rows, rate_hz, stated_hz, name, source_id, lost):
    info = pylsl.StreamInfo(name, kind, len(channels), stated_hz, "double64", source_id)
    described = info.desc().append_child("channels")
    for channel in channels:
        element = described.append_child("channel")
        for key, value in channel.items():
            element.append_child_value(key, value)
    outlet = pylsl.StreamOutlet(info, max_buffered=30)
    os.write(ready, b".")
    parent, rows, start_s, sent = os.getppid(), rows and np.array(rows, dtype=float), pylsl.local_clock(), 0
    while os.getppid() == parent:
        time.sleep(0.01)
        if not outlet.have_consumers():
            start_s, sent = pylsl.local_clock(), 0
        due = int((pylsl.local_clock() - start_s) * rate_hz)
        numbers, sent = np.setdiff1d(np.arange(sent, due), np.arange(*lost)), due
        if len(numbers):
            values = numbers[:, None].astype(float) if rows is None else rows[numbers % len(rows)]
            outlet.push_chunk(values, list(start_s + numbers / rate_hz))


def main():
    stream, sender = json.loads(sys.stdin.readline()), None
    started, ready = os.pipe()
    for _ in sys.stdin:
        if sender:
            os.kill(sender, signal.SIGKILL)
            os.waitpid(sender, 0)
            sender = None
        elif sender := os.fork():
            os.read(started, 1)
        else:
            send(ready, **stream)
            os._exit(0)
        print(flush=True)


if __name__ == "__main__":
    main()
