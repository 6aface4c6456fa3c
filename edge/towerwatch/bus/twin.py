"""Noticing that another box publishes under this console's id."""

import math

from pydantic import BaseModel, ValidationError

from towerwatch.messages import STATE_PERIOD_S, STATE_VALID_FOR_S


class _Sender(BaseModel):
    boot_id: str


class Twin:
    def __init__(self, own_boot_id: str) -> None:
        self._own_boot_id = own_boot_id
        self._first_heard_s = self._last_heard_s = -math.inf

    def hear_state(self, payload: bytes, now_s: float) -> None:
        try:
            if _Sender.model_validate_json(payload).boot_id == self._own_boot_id:
                return
        except ValidationError:
            return
        if now_s - self._last_heard_s > STATE_VALID_FOR_S:
            self._first_heard_s = now_s
        self._last_heard_s = now_s

    def is_running(self, now_s: float) -> bool:
        # The last states of this box's previous run may arrive late, but they arrive together.
        keeps_talking = self._last_heard_s - self._first_heard_s >= STATE_PERIOD_S / 2
        return keeps_talking and now_s - self._last_heard_s <= STATE_VALID_FOR_S
