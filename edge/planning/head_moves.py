"""The operations that take the head from one place to another."""

from functools import lru_cache

from edge.planning.head_paths import Router
from edge.planning.latching import secure
from edge.planning.unplannable import Operations
from interlocks.decide import Interlock
from interlocks.head_shape import lowering
from interlocks.ledger import Ledger
from interlocks.mechanisms.gantry import Head
from interlocks.scene import SCENES_KEPT, Scene, scene_of
from protocol.devices import Gantry
from protocol.geometry import Point, minus
from protocol.operations import Travel

_KEPT = 2048


class _Ways:
    """In one scene, where the head goes between the same wells again and again."""

    def __init__(self, scene: Scene, interlock: Interlock, gantry: Gantry) -> None:
        self.layout, self._shape, self._gantry = scene.layout, scene.shape, gantry
        self._router = Router(scene.clearance.travel, list(interlock.barriers(scene).values()))
        self.above, self.between = lru_cache(_KEPT)(self._above), lru_cache(_KEPT)(self._between)
        self.over = lru_cache(_KEPT)(self._over)

    def to(self, point: Point) -> Travel:
        name, lowered = self.layout.gantry_name, self._shape.lowered
        return Travel(name, point, self._gantry.speed_mm_s, nozzle=lowered)

    def _between(self, start: Point, end: Point) -> tuple[Travel, ...]:
        return tuple(map(self.to, self._router.route(start, end)))

    def _above(self, nozzle: str, solid: str, x: float, y: float) -> Point:
        layout = self.layout
        z = layout.solids[solid].high[2] + self._gantry.hover_mm
        return minus((x, y, z + self._shape.tip_mm(nozzle, layout)), layout.nozzles[nozzle])

    def _over(self, nozzle: str, vessel: str, at_mm: tuple[float, float] | None) -> Point:
        mouth = self.layout.vessels[vessel].mouth
        assert mouth
        return self._above(nozzle, mouth.solid, *(at_mm or mouth.centre_mm[:2]))


class HeadMoves:
    def __init__(self, interlock: Interlock) -> None:
        self.layout = interlock.layout
        self._ways = lru_cache(SCENES_KEPT)(lambda scene: _Ways(scene, interlock, self.gantry))

    @property
    def gantry(self) -> Gantry:
        assert self.layout.gantry
        return self.layout.gantry

    def straight(
        self, end: Point, ledger: Ledger, *, inside: str | None = None, speed_mm_s: float = 0
    ) -> Travel:
        """With the nozzle that is lowered now."""
        name, speed_mm_s = self.layout.gantry_name, speed_mm_s or self.gantry.speed_mm_s
        return Travel(name, end, speed_mm_s, inside, nozzle=ledger.deck.shape.lowered)

    def rise(self, ledger: Ledger) -> Operations:
        position, top = ledger.of(Head).last_known_mm, self.gantry.travel_mm.z[1]
        if position and position[2] != top:
            yield from self.travel((*position[:2], top), ledger, ledger.deck.shape.lowered)

    def rise_clear_of(self, site: str, ledger: Ledger) -> Operations:
        if self.layout.gantry and self.layout.station.sites[site].origin_mm:
            yield from self.withdraw(ledger)
            yield from self.rise(ledger)

    def travel(self, end: Point, ledger: Ledger, nozzle: str | None = None) -> Operations:
        """For the sake of this nozzle, or else the first."""
        shape, lowered = ledger.deck.shape, nozzle and lowering(nozzle, self.layout)
        if switches := lowered != shape.lowered:
            yield from self.rise(ledger)
            shape = shape._replace(lowered=lowered)
        start = ledger.of(Head).last_known_mm
        ways = self._ways(scene_of(self.layout, ledger, shape))
        # With no known start the interlock refuses, and says why.
        if start is None or (switches and start == end):
            yield ways.to(end)
        else:
            yield from ways.between(start, end)

    def park(self, ledger: Ledger) -> Operations:
        if gantry := self.layout.gantry:
            yield from self.withdraw(ledger)
            yield from self.travel(gantry.park_mm or gantry.home_mm, ledger)

    def above(self, nozzle: str, solid: str, x: float, y: float, ledger: Ledger) -> Point:
        """Clear of the whole rack, whose other tubes may be taller than the one at (x, y)."""
        return self._ways(scene_of(self.layout, ledger)).above(nozzle, solid, x, y)

    def hover(
        self, nozzle: str, vessel: str, ledger: Ledger, at_mm: tuple[float, float] | None = None
    ) -> Operations:
        """Over its middle, unless another place is given."""
        layout, head = self.layout, ledger.of(Head)
        scene = scene_of(layout, ledger)
        if head.inside or not scene.is_all_open:
            yield from secure(vessel, layout, ledger)
            yield from self.withdraw(ledger)
            scene = scene_of(layout, ledger)
        ways = self._ways(scene)
        end, start = ways.over(nozzle, vessel, at_mm), head.last_known_mm
        if start and lowering(nozzle, layout) == ledger.deck.shape.lowered:
            yield from ways.between(start, end)
        else:
            yield from self.travel(end, ledger, nozzle)

    def withdraw(self, ledger: Ledger) -> Operations:
        """Lift a nozzle that is down in a vessel."""
        head = ledger.of(Head)
        if head.inside is None or (position := head.last_known_mm) is None:
            return
        layout = scene_of(self.layout, ledger).layout
        if (place := layout.vessels.get(head.inside)) and place.mouth:
            lowest_end = min(end[2] for end in layout.nozzles.values())
            clear = layout.solids[place.mouth.solid].high[2] + self.gantry.hover_mm - lowest_end
            if position[2] < clear:
                yield self.straight((*position[:2], clear), ledger, inside=head.inside)
