"""Puts what a device cannot promise into the record of each action that uses it."""

from protocol.layout import Layout
from protocol.records import CAVEAT, Notice


def new_caveats(device: str, step: int, layout: Layout, known: list[Notice]) -> list[Notice]:
    can = layout.capabilities.get(device)
    if not (can and can.caveats):
        return []
    messages = [f"{device} {words}." for words in can.caveats.values()]
    told = {each.message for each in known}
    return [Notice(CAVEAT, each, step, device, "") for each in messages if each not in told]
