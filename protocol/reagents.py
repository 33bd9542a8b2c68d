"""What the station knows about each liquid."""

from typing import Annotated

from pydantic import Field, Strict

from protocol.model import Model, Name, NonNegative, Positive

STANDARD_CLASSES = frozenset(
    {
        "acid", "alcohol", "amine", "ammonia", "aqueous", "azide", "base", "cyanide", "flammable",
        "guanidinium", "hypochlorite", "organic-acid", "organic-peroxide", "oxidiser", "reducer",
        "strong-acid", "sulfide", "water-reactive",
    }
)  # fmt: skip


class Solute(Model):
    """One acid, base or spectator ion in a reagent."""

    molar: NonNegative
    """Its concentration in the reagent, in mol/L."""
    pka: Annotated[tuple[float, ...], Strict(False)] = ()
    """One for each proton that it can lose. A spectator ion has none."""
    charge: int = 0
    """Of the fully protonated form: -1 for the chloride of HCl, +1 for the sodium of NaOH."""
    tolerance_percent: Annotated[float, Field(ge=0, lt=100)] = 1.0
    """How far the concentration may be off."""


class Reagent(Model):
    """A liquid that the station may handle."""

    classes: list[Name] = Field(default_factory=list)
    """Standard classes, or ones listed in the station's `classes`."""
    density_g_ml: Annotated[float, Field(ge=0.3, le=5)] = 0.9978
    """Turns a weighing into a volume. The default is water at 22 °C."""
    molar: Positive | None = None
    """The stock's concentration in mol/L, for `concentration` rules."""
    solutes: list[Solute] | None = None
    """Its acids and bases, for `ph_zone` rules: `[]` if it has none, left out if not known."""
