"""Things that happen to a bench after some number of samples, however fast those are made."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from simulators.world.labware import Vessel


@dataclass(eq=False)
class _Cue:
    samples_left: int
    unused: set[str]
    happen: Callable[[], None]


class Cues:
    """A sample is begun when liquid first goes to a vessel that was empty as the cue was set."""

    def __init__(self) -> None:
        self._waiting: list[_Cue] = []

    def add(self, after_samples: int, among: Iterable[Vessel], happen: Callable[[], None]) -> None:
        unused = {each.name for each in among if not (each.volume_ul or each.waste)}
        self._waiting.append(_Cue(after_samples, unused, happen))

    def clear(self) -> None:
        self._waiting.clear()

    def note_dose(self, vessel: Vessel) -> None:
        for cue in [each for each in self._waiting if vessel.name in each.unused]:
            cue.unused.remove(vessel.name)
            cue.samples_left -= 1
            if cue.samples_left < 0:
                self._waiting.remove(cue)
                cue.happen()
