"""µL, mg and mmol on the wire. Inside, a liquid is counted in nanolitres and a solid in µg."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from protocol.model import InputError, NonNegative, Reference
from protocol.names import require
from protocol.reagents import Reagent
from protocol.records import Dose
from protocol.volume import nanolitres

Unit = Literal["ul", "mg", "mmol"]
Amounts = Annotated[dict[Reference, NonNegative], Field(max_length=32)]

SYMBOLS: Mapping[Unit, str] = {"ul": "µL", "mg": "mg", "mmol": "mmol"}
_MOST_COUNTED = 10**12


class Asked(NamedTuple):
    """An amount of a reagent, as a client wrote it."""

    reagent: str
    amount: float
    unit: Unit
    path: tuple[str, ...]
    """The keys that lead to it."""


def asked_in(stem: str, **tables: Mapping[str, float]) -> list[Asked]:
    """From tables such as `add_ul` and `add_mg`, which are passed by their unit."""
    return [
        Asked(reagent, amount, unit, (f"{stem}_{unit}", reagent))
        for unit in SYMBOLS
        for reagent, amount in tables.get(unit, {}).items()
    ]


def micrograms(mass_mg: float) -> int:
    return round(mass_mg * 1000)


def milligrams(mass_ug: float) -> float:
    return mass_ug / 1000


def in_words(amount: float, unit: Unit) -> str:
    digits = 6 if unit == "mmol" else 3
    return f"{amount:.{digits}f}".rstrip("0").rstrip(".") + f" {SYMBOLS[unit]}"


def spoken_mass(mass_ug: float) -> str:
    return in_words(milligrams(mass_ug), "mg")


def per_count(name: str, reagent: Reagent, unit: Unit, *path: str) -> float:
    """How much of the unit is in a nanolitre, or in a microgram of a solid. The mg and mmol of a
    stock solution are those of what is dissolved. Raises InputError, naming the missing key."""

    def lacks(keys: str) -> InputError:
        return InputError(f"station.toml gives no {keys}", *path)

    if unit == "ul":
        if reagent.is_solid:
            raise InputError(f"{name} is a solid, which is counted in mg or mmol", *path)
        return 0.001
    molar_mass = reagent.molar_mass_g_mol
    if reagent.molar:
        if unit == "mmol":
            return reagent.molar / 1e6
        if molar_mass is None:
            raise lacks(f"molar_mass_g_mol for {name}")
        return reagent.molar * molar_mass / 1e6
    if unit == "mmol" and molar_mass is None:
        if reagent.is_solid:
            raise lacks(f"molar_mass_g_mol for {name}")
        raise lacks(f"molar for {name}, if it is a solution, nor molar_mass_g_mol, if it is neat")
    if not (reagent.is_solid or reagent.has_density):
        raise lacks(f"density_g_ml for {name}")
    mass_mg = 0.001 if reagent.is_solid else reagent.density_g_ml / 1000
    return mass_mg / molar_mass if molar_mass and unit == "mmol" else mass_mg


def units_for(reagents: Mapping[str, Reagent]) -> set[Unit]:
    """Those in which at least one of them can be asked for."""
    units: set[Unit] = set()
    for unit in SYMBOLS:
        for name, reagent in reagents.items():
            with suppress(InputError):
                per_count(name, reagent, unit)
                units.add(unit)
    return units


def counted(asked: Asked, reagents: Mapping[str, Reagent]) -> int:
    """In nanolitres, or micrograms of a solid. Raises InputError."""
    name, amount, unit, path = asked
    reagent = reagents[require(name, reagents, "reagent", *path)]
    if unit == "ul" and not reagent.is_solid:
        return nanolitres(amount)
    each = per_count(name, reagent, unit, *path)
    if amount > each * _MOST_COUNTED:
        raise InputError(f"must be at most {each * _MOST_COUNTED:.3g}", *path)
    if amount and not round(amount / each):
        least = "a microgram" if reagent.is_solid else "a nanolitre"
        raise InputError(f"must be 0 or at least {each:.3g}, which is {least} of {name}", *path)
    return round(amount / each)


def all_counted(asked: list[Asked], reagents: Mapping[str, Reagent]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for each in asked:
        if each.reagent in counts:
            raise InputError("is given in two units; give it in one", *each.path)
        counts[each.reagent] = counted(each, reagents)
    return counts


def in_every_unit(dose: Dose, reagents: Mapping[str, Reagent]) -> Dose:
    """A dose of one reagent, with its mg and mmol as far as `station.toml` gives them."""
    name = next(iter(dose.lots), "")
    reagent = reagents.get(name) if len(dose.lots) == 1 else None
    if reagent is None or not (reagent.is_solid or reagent.molar or reagent.has_density):
        return dose
    known = (dose.requested_ul, dose.delivered_ul)
    requested, delivered = (dose.requested_mg, dose.delivered_mg) if reagent.is_solid else known

    def both(unit: Unit) -> list[float | None]:
        with suppress(InputError):
            each = 1000 * per_count(name, reagent, unit)
            return [amount and float(f"{amount * each:.9g}") for amount in (requested, delivered)]
        return [None, None]

    (requested_mg, delivered_mg), (requested_mmol, delivered_mmol) = both("mg"), both("mmol")
    return replace(
        dose,
        requested_mg=requested_mg,
        delivered_mg=delivered_mg,
        requested_mmol=requested_mmol,
        delivered_mmol=delivered_mmol,
    )
