"""The deck as it is at one point: the layout, with what the ledger says has changed."""

from collections.abc import Container, Mapping
from functools import lru_cache

from interlocks.arrangement import Arrangement, rearranged
from interlocks.clearance import Clearance
from interlocks.head_shape import Shape
from interlocks.ledger import Ledger
from interlocks.ledger.deck import Deck, Whereabouts
from protocol.layout import Layout
from protocol.sites import SHAKE

SCENES_KEPT = 64

_rearranged = lru_cache(SCENES_KEPT // 4)(rearranged)


class Scene:
    """Ask this where anything is, and what a device serves, not the station's own layout."""

    def __init__(self, station: Layout, shape: Shape, arrangement: Arrangement) -> None:
        self.layout, self.shape = _rearranged(station, arrangement), shape
        self.standing, self.shaking = dict(arrangement.standing), arrangement.shaking
        self.beside_a_shaker = {
            name: site
            for site in self.shaking
            for name, where in self.standing.items()
            if where.site in station.station.sites[site].neighbours
        }
        """For such labware, the site that shakes."""
        self.hindered = {*arrangement.covered, *self.beside_a_shaker} | {
            name
            for name, where in self.standing.items()
            if name not in self.layout.solids or where.site in self.shaking
        }
        """What is covered, on or beside a site that shakes, off the deck or in doubt."""
        self.under_a_latch = {
            name: where.site
            for name, where in self.standing.items()
            if where.site in station.station.sites and station.station.sites[where.site].latch
        }
        self.is_all_open = not (self.hindered or self.under_a_latch)
        """So the head may enter any vessel or rack."""
        gantry = station.gantry
        self._clearance = Clearance(self.layout, gantry, shape) if gantry else None

    @property
    def clearance(self) -> Clearance:
        assert self._clearance, "this station has no gantry"
        return self._clearance

    def on(self, site: str) -> list[str]:
        """The labware that is there, or may be."""
        return [name for name, where in self.standing.items() if site in where.sites]


@lru_cache(SCENES_KEPT)
def _scene(
    layout: Layout,
    shape: Shape,
    moved: tuple[tuple[str, Whereabouts], ...],
    were_lost: bool,
    lids: tuple[str, ...],
    shaking: tuple[str, ...],
) -> Scene:
    deck = Deck(moved=dict(moved), were_lost=were_lost)
    standing = tuple((name, deck.whereabouts(name, home)) for name, home in layout.homes.items())
    return Scene(layout, shape, Arrangement(standing, lids, shaking))


def scene_of(layout: Layout, ledger: Ledger, shape: Shape | None = None) -> Scene:
    """`layout` is the station's own. `shape` is one that the head is about to take."""
    deck, settings = ledger.deck, ledger.controls.settings
    # Asked for many times in each operation, so its key is only what has changed.
    return _scene(
        layout,
        shape or deck.shape,
        tuple(deck.moved.items()) if deck.moved else (),
        deck.were_lost,
        tuple(deck.lids) if deck.lids else (),
        _shaking(layout, settings) if settings else (),
    )


def _shaking(layout: Layout, settings: Mapping[str, Container[str]]) -> tuple[str, ...]:
    return tuple(site for site, device in layout.shaken if SHAKE in settings.get(device, ()))
