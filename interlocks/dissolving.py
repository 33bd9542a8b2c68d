"""When a person's word that a solid has dissolved can be relied on later."""

from interlocks.circumstances import Circumstances
from interlocks.ledger import Ledger
from interlocks.thermometry import Thermometry
from protocol.layout import Layout


def why_it_may_come_out(
    vessel: str, layout: Layout, ledger: Ledger, given: Circumstances
) -> str | None:
    """A solution that is clear now may not be once it is colder. None if it cannot get colder."""
    coldest, warmest = layout.station.heat.room_celsius
    for device, source in layout.heating.sources.items():
        controls = layout.capabilities[device].controls
        for name, stated in source.controls.items():
            if (controls[name].minimum if stated is None else stated) < coldest:
                return f"{device} can be set below the room's {coldest:g} °C"
    warmth = ledger.temperatures.of_vessel(vessel, ledger.deck, given.now_s)
    celsius = Thermometry(layout).highest(warmth, ledger, given)
    return f"{vessel} may be at {celsius:.1f} °C, and will cool" if celsius > warmest else None
