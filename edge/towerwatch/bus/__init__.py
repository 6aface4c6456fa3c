"""MQTT: publishing, the outbox, inbound commands and the subscriber's side."""
