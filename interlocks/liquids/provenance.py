"""Where a liquid came from and what is doubted about it. It goes wherever the liquid goes."""

from functools import lru_cache
from typing import NamedTuple

RECORDED = "recorded"
"""The origin of liquid that a technician said was there."""
NO_RUN = "no run"
"""The origin of a sample that an action made outside any run."""

# A waste meets every run. Any two origins already show that no one run made it.
_MAX_ORIGINS = 8
# Every well of a plate has much the same provenance, so they share it.
_KEPT = 256


def origin_of(run: str | None) -> str:
    return NO_RUN if run is None else f"run:{run}"


class Provenance(NamedTuple):
    lots: frozenset[tuple[str, str]] = frozenset()
    """Reagent and lot, for the lots that were recorded."""
    origins: frozenset[str] = frozenset()
    """Who made it. Stock has none once it has left its bottle."""
    drifted: frozenset[str] = frozenset()
    """The pumps that measured out some of it, and were then found to have drifted."""
    interrupted: bool = False
    """A dose that went into it was cut short."""

    @lru_cache(_KEPT)  # noqa: B019
    def plus(self, other: "Provenance") -> "Provenance":
        if other == self:
            return self
        origins = self.origins | other.origins
        if len(origins) > _MAX_ORIGINS:
            origins = frozenset(sorted(origins)[:_MAX_ORIGINS])
        return Provenance(
            self.lots | other.lots,
            origins,
            self.drifted | other.drifted,
            self.interrupted or other.interrupted,
        )

    @lru_cache(_KEPT)  # noqa: B019
    def as_stock(self) -> "Provenance":
        """A bottle is there for anyone to draw on."""
        return Provenance(self.lots, self.origins - {RECORDED}, self.drifted, self.interrupted)

    def lots_of(self, reagent: str) -> list[str]:
        return sorted(lot for name, lot in self.lots if name == reagent)


NO_PROVENANCE = Provenance()
