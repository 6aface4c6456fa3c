"""Print each console's state when it changes, and each alarm once: python subscriber.py HOST PORT"""

import json
import sys
import time

from paho.mqtt import client as mqtt

trusted: dict[str, tuple[str, float]] = {}  # console: its state, and when that expires
shown: dict[str, str] = {}
seen_events: set[tuple[str, str, int]] = set()


def on_message(_client: mqtt.Client, _data: object, message: mqtt.MQTTMessage) -> None:
    console, name = message.topic.removeprefix("towerwatch/v1/").rsplit("/", 1)
    if name == "state" and not message.retain:
        state = json.loads(message.payload)
        # Validity runs from receipt, on our own clock.
        trusted[console] = (state["state"], time.monotonic() + state["valid_for_s"])
    elif name == "state" or (name == "availability" and message.payload != b"online"):
        # A retained state may come from a box that died long ago.
        trusted[console] = ("unknown", 0.0)
    elif name == "event":
        event = json.loads(message.payload)
        if (key := (console, event["boot_id"], event["seq"])) not in seen_events:
            seen_events.add(key)
            print(console, event["category"], event["phase"], event["id"], event["time"], flush=True)


# With a fixed id and a kept session, the broker holds events for us while we are away.
client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, "alarm-system-example", clean_session=False)
client.on_connect = lambda *_: client.subscribe("towerwatch/v1/+/+/+", qos=1)
client.on_message = on_message
client.suppress_exceptions = True  # One malformed message must not end the feed.
client.reconnect_delay_set(max_delay=2)
client.connect_async(sys.argv[1], int(sys.argv[2]), keepalive=5)
client.loop_start()
while True:
    for console, (state, expiry_s) in trusted.copy().items():
        if (current := state if time.monotonic() < expiry_s else "unknown") != shown.get(console):
            shown[console] = current
            print(console, current, flush=True)
    time.sleep(0.1)
