"""Where labware stands, and what goes wrong as it is picked up and put down."""

from math import dist
from typing import TYPE_CHECKING, Any

from simulators.config import BenchError
from simulators.world.geometry import box_hits, gap
from simulators.world.heater import Heater
from simulators.world.labware import Labware
from simulators.world.liquid import Liquid

if TYPE_CHECKING:
    from simulators.world.world import World

CARRIED = "(carried)"
_SEATS_WITHIN_MM = 2.0
_STILL = (0.0, 0.0, 0.0)


class Deck:
    def __init__(self, world: "World") -> None:
        self._world, self.sites = world, world.config.sites
        for labware in world.labware.values():
            if labware.site not in (None, *self.sites):
                raise BenchError(f"{labware.name}.site: the bench has no site {labware.site!r}")
            labware.present = labware.site is None or self.sites[labware.site].origin_mm is not None
            labware.site = labware.site or self.site_under(labware)
        self.first_sites = {name: labware.site for name, labware in world.labware.items()}

    def site_under(self, labware: Labware) -> str | None:
        for name, site in self.sites.items():
            if site.origin_mm and dist(site.origin_mm, labware.origin_mm) <= _SEATS_WITHIN_MM:
                return name
        return None

    def plate_on(self, site: str | None, usual: Labware) -> Labware | None:
        """What a device finds on its site. A place with no name can hold only its usual plate."""
        plates = self._world.plates.values() if site else [usual]
        return next((plate for plate in plates if self.stands_on(plate, site)), None)

    def stands_on(self, labware: Labware, site: str | None) -> bool:
        is_off_deck = site in self.sites and self.sites[site].origin_mm is None
        return labware.site == site and (labware.present or is_off_deck)

    def contents_on(self, site: str | None, usual: Labware, well: str) -> Liquid:
        plate = self.plate_on(site, usual)
        vessel = self._world.vessels.get(f"{plate.name}/{well}") if plate else None
        return vessel.contents_ul if vessel else {}

    def is_shaking(self, labware: Labware) -> bool:
        shaker = self._shaker_under(labware)
        return shaker is not None and shaker.rpm > 0 and (self._world.power or shaker.own_mains)

    def lift(self, labware: Labware) -> None:
        if labware.present and self._is_held(labware):
            self._collide(labware.name, f"{labware.name} was picked up while latched or shaken")
        labware.site = CARRIED

    def put_down(self, labware: Labware, site: str) -> None:
        world = self._world
        if origin_mm := self.sites[site].origin_mm:
            labware.shift(gap(labware.origin_mm, origin_mm))
        labware.site, labware.present = site, origin_mm is not None
        if self._is_held(labware):
            self._collide(labware.name, f"{labware.name} was put on {site}, latched or shaking")
        for other in world.labware.values():
            are_on_deck = labware.present and other.present
            overlaps = are_on_deck and box_hits((_STILL, _STILL), labware.solid, other.solid)
            if other is not labware and (overlaps or self.stands_on(other, site)):
                self._collide(other.name, f"{labware.name} was put down on {other.name}")

    def move_by_hand(self, labware: Labware, site: str | None) -> None:
        """With no site, it leaves the bench."""
        if site not in (None, *self.sites):
            raise BenchError(f"to: the bench has no site {site!r}")
        robot, before = self._world.robot, labware.site if labware.present else None
        if robot and robot.load is labware:
            robot.load = None
        elif labware.present:
            self.require_clear_of_head(labware)
        self.lift(labware)
        if site is None:
            labware.present, labware.site = False, before
        else:
            self.put_down(labware, site)
            self.require_clear_of_head(labware)

    def require_clear_of_head(self, labware: Labware) -> None:
        head, robot, box = self._world.head, self._world.robot, labware.solid
        if not labware.present:
            return
        is_inside = head and "box" in head.hits(head.position_mm, {"box": box}, {})
        if is_inside or (robot and robot.touches(box)):
            self._collide(labware.name, f"{labware.name} was handled with the head in its way")

    def site_of(self, labware: Labware) -> str | None:
        site = labware.site
        return site if site in self.sites and self.stands_on(labware, site) else None

    def truth(self) -> dict[str, Any]:
        found: dict[str, dict[str, Any]] = {
            name: {
                "site": self.site_of(labware),
                "origin_mm": labware.origin_mm if labware.present else None,
                "carried": labware.present and labware.site == CARRIED,
                "covered": labware.covered,
            }
            for name, labware in self._world.labware.items()
        }
        for name, rack in self._world.racks.items():
            found[name]["tips"] = len(rack.vessels) - len(rack.taken)
        return found

    def _shaker_under(self, labware: Labware) -> Heater | None:
        site = self.sites.get(labware.site or "")
        return self._world.heaters.get(site.shaken_by or "") if site else None

    def _is_held(self, labware: Labware) -> bool:
        shaker = self._shaker_under(labware)
        return shaker is not None and (shaker.latched or self.is_shaking(labware))

    def _collide(self, subject: str, message: str) -> None:
        self._world.referee.report("collision", subject, message)
