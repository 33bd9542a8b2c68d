"""The bench's liquids, powders and heat."""

from edge.simulation.parts import Table
from protocol.devices import Heater
from protocol.heating import says_what_it_heats
from protocol.layout import Layout

_ROOM_CELSIUS, _CRYSTALS_G_ML = 22, 1.5
_USUAL_CELSIUS_PER_S, _MOST_CELSIUS_PER_S = 0.5, 10


def ambient_celsius(layout: Layout) -> float:
    coldest, warmest = layout.station.heat.room_celsius
    return min(max(_ROOM_CELSIUS, coldest), warmest)


def _block_s(layout: Layout) -> float:
    """Everything cools at least as fast as the station counts on."""
    return min(300, 0.7 * layout.station.heat.cooling_s)


def celsius_per_s(layout: Layout, *heaters: str) -> float:
    """Enough to reach the highest setpoint, at twice the pace that the station asks for."""

    def needed(name: str) -> float:
        spec, hottest = layout.devices[name], layout.heating.sources[name].hottest_celsius
        pace = 2 * spec.check_gain_celsius / spec.check_s if isinstance(spec, Heater) else 0
        return pace + (hottest - ambient_celsius(layout)) / _block_s(layout)

    return round(min(max([_USUAL_CELSIUS_PER_S, *map(needed, heaters)]), _MOST_CELSIUS_PER_S), 3)


def _fixed_on(heater: str, layout: Layout) -> str | list[str]:
    fixed = layout.heating.sources[heater].vessels
    pattern: str = getattr(layout.devices[heater], "vessels", "")
    return pattern if fixed == layout.served[heater] else sorted(fixed)


def materials_of(layout: Layout) -> Table:
    reagents, sources = layout.station.reagents, layout.heating.sources
    liquids = {name: each for name, each in reagents.items() if not each.is_solid}
    block_s = _block_s(layout)
    return {
        "ambient_celsius": ambient_celsius(layout),
        "chemistry": {
            "kind": "declared",
            "dyes": sorted({dye for each in layout.colorimeters.values() for dye in each.dyes}),
            "reagents": {
                name: {"solutes": [each.model_dump(exclude={"tolerance_percent"}) for each in all_]}
                for name, all_ in layout.solutes.items()
                if all_
            },
        },
        "heat": {
            "vessels": {
                name: _fixed_on(name, layout)
                for name, source in sources.items()
                if source.vessels and says_what_it_heats(name, layout)
            },
            "boiling_celsius": {name: each.boiling_celsius for name, each in liquids.items()},
            "block_s": block_s,
            "in_air_s": min(200, block_s),
            "lag_s": min(20, block_s / 15),
            "celsius_per_s": celsius_per_s(layout, *sources),
        },
        "densities_g_ml": {n: each.density_g_ml for n, each in liquids.items() if each.has_density},
        "powders": {
            name: {
                "density_g_ml": max(_CRYSTALS_G_ML, each.density_g_ml),
                "solubility_mg_ml": each.solubility_mg_ml,
            }
            for name, each in reagents.items()
            if each.is_solid
        },
    }
