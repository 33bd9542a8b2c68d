"""Whether the daemon is doing its job. A stopped station is a healthy one."""

import time

from edge.station.station import Station

_STALLED_S = 2.0


class Health:
    def __init__(self, station: Station) -> None:
        self._journal, self._went_round = station.core.journal, time.monotonic()
        station.supervisor.on_progress.append(self._note_round)

    @property
    def supervisor_age_s(self) -> float:
        return time.monotonic() - self._went_round

    def problems(self) -> list[str]:
        """Names only: anyone may ask."""
        failing = {
            "supervisor": self.supervisor_age_s > _STALLED_S,
            "journal": self._journal.failure is not None,
        }
        return [part for part, fails in failing.items() if fails]

    def _note_round(self) -> None:
        self._went_round = time.monotonic()
