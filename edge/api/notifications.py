"""The journal's rows as clients see them."""

import json

from edge.journal.replay import timestamp
from edge.journal.store import Row


def event_json(seq: int, time: float, topic: str, data: str) -> str:
    return f'{{"seq":{seq},"time":"{timestamp(time)}","topic":"{topic}","data":{data}}}'


def notification(seq: int, time: float, topic: str, data: str) -> str:
    return f'{{"jsonrpc":"2.0","method":"event","params":{event_json(seq, time, topic, data)}}}'


def data_of(row: Row) -> str:
    """An observation's data is the observation itself, with the `id` of its action. A run's right
    answers are left out."""
    if row.topic == "station" and row.run and (event := json.loads(row.data)).pop("key", None):
        return json.dumps(event)
    if row.topic != "observation":
        return row.data
    event = json.loads(row.data)
    return json.dumps({**event.pop("observation"), **event})
