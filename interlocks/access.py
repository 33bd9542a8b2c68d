"""Whether a vessel or a rack can be got at: it is there, still, latched and open."""

from interlocks.ledger import Ledger
from interlocks.ledger.renaming import holder_of
from interlocks.scene import scene_of
from protocol.layout import Layout
from protocol.records import Violation


def labware_violation(message: str, remedy: str) -> Violation:
    return Violation("station:labware", "labware", message, remedy)


def astray(name: str, layout: Layout, ledger: Ledger) -> Violation | None:
    """Here and below, `name` is that of a vessel or of labware."""
    labware = holder_of(name).name
    if (home := layout.homes.get(labware)) is None:
        return None
    if (where := ledger.deck.whereabouts(labware, home)).is_known:
        return None
    cause = "its move was cut short" if where.spots else "the journal's end was lost"
    return labware_violation(
        f"It is not known where {labware} is: {cause}.",
        f"Have a person look, and record it: `stationd locate {labware} SITE`.",
    )


def in_the_gripper(layout: Layout, ledger: Ledger) -> Violation | None:
    """A load that may still be held, or have fallen anywhere, leaves no path that can be judged."""
    for name, where in ledger.deck.moved.items():
        if where.may_be_held and (violation := astray(name, layout, ledger)):
            return violation
    return None


def site_of(name: str, layout: Layout, ledger: Ledger) -> str | None:
    labware = holder_of(name).name
    home = layout.homes.get(labware)
    return home and ledger.deck.whereabouts(labware, home).site


def off_the_deck(name: str, layout: Layout, ledger: Ledger) -> Violation | None:
    labware = holder_of(name).name
    if labware not in layout.homes or labware in scene_of(layout, ledger).layout.solids:
        return None
    return astray(name, layout, ledger) or labware_violation(
        f"{labware} is not on the deck.", "`move_labware` to a site on the deck first."
    )


def shaking(site: str | None, layout: Layout, ledger: Ledger) -> Violation | None:
    if site is None or site not in (scene := scene_of(layout, ledger)).shaking:
        return None
    message = f"{' or '.join(scene.on(site)) or 'It'} is being shaken, on site {site}."
    return Violation("station:shaking", "shaking", message, "Stop that first: `stir` at 0 rpm.")


def _beside_a_shaker(name: str, layout: Layout, ledger: Ledger) -> Violation | None:
    labware = holder_of(name).name
    if (site := scene_of(layout, ledger).beside_a_shaker.get(labware)) is None:
        return None
    message = f"{labware} stands beside site {site}, which is shaking."
    return Violation("station:shaking", "shaking", message, "Stop that first: `stir` at 0 rpm.")


def covered(name: str, ledger: Ledger) -> Violation | None:
    if not ledger.may_be_covered(name):
        return None
    holder = holder_of(name).name
    message = f"{holder} {'is' if ledger.deck.is_covered(holder) else 'may be'} covered."
    return Violation("station:covered", "covered", message, "`uncover` it first.")


def open_latch(name: str, layout: Layout, ledger: Ledger) -> str | None:
    """The site that it is on, if that has a latch which is not known to be closed."""
    site = scene_of(layout, ledger).under_a_latch.get(holder_of(name).name)
    return site if site and not ledger.deck.latched.get(site) else None


def closed_to_hands(name: str, layout: Layout, ledger: Ledger) -> Violation | None:
    return (
        astray(name, layout, ledger)
        or shaking(site_of(name, layout, ledger), layout, ledger)
        or covered(name, ledger)
    )


def closed_to_head(name: str, layout: Layout, ledger: Ledger) -> Violation | None:
    hindered = scene_of(layout, ledger).hindered
    if not hindered or holder_of(name).name not in hindered:
        return None
    return (
        off_the_deck(name, layout, ledger)
        or closed_to_hands(name, layout, ledger)
        or _beside_a_shaker(name, layout, ledger)
    )


def cannot_enter(name: str, layout: Layout, ledger: Ledger) -> Violation | None:
    """For a tip, a needle or a dose from a nozzle."""
    if scene_of(layout, ledger).is_all_open:
        return None
    if violation := closed_to_head(name, layout, ledger):
        return violation
    if layout.homes and (site := open_latch(name, layout, ledger)):
        return labware_violation(f"The latch of site {site} is not closed.", "Submit it again.")
    return None
