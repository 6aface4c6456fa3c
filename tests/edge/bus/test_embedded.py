from tests.support.broker import Collector
from towerwatch.bus.embedded import embedded_broker


def test_a_newcomer_is_sent_only_what_it_subscribed_to():
    with embedded_broker() as url, Collector(url) as first:
        first.publish("towerwatch/c1/availability", "online", retain=True)
        first.publish("towerwatch/c1/state", {"state": "normal"}, retain=True)
        first.wait_for("state")
        with Collector(url, topics="towerwatch/+/state") as newcomer:
            first.publish("towerwatch/c1/state", {"state": "asleep"})
            newcomer.wait_for("state", lambda state: state["state"] == "asleep")
    assert [(heard.name, heard.retained) for heard in newcomer.heard] == [("state", True), ("state", False)]
