"""The colour that each vessel was last measured to have, for displays. No rule rests on it."""

from dataclasses import dataclass, field

from interlocks.ledger import Ledger
from interlocks.ledger.part import Part
from interlocks.ledger.renaming import Renaming, rekeyed
from protocol import events


@dataclass
class MeasuredColours(Part):
    srgb: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """By vessel, until anything goes in or out."""

    def fold(self, event: events.Event, ledger: Ledger, now_s: float) -> None:
        match event:
            case events.Observed(observation={"vessel": str(vessel), "srgb": [*channels]}):
                self.srgb[vessel] = tuple(map(round, channels))
            case events.Began() | events.Ended():
                for flow in event.flows or ():
                    self.srgb.pop(flow.target, None)
                    self.srgb.pop(flow.source or "", None)
            case events.VesselsSet():
                for vessel in event.vessels:
                    self.srgb.pop(vessel, None)
            case events.Restored() | events.JournalLost():
                self.srgb = {}

    def rename(self, new: Renaming) -> None:
        self.srgb = rekeyed(self.srgb, new.vessel)
