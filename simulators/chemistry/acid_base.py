"""Acids and bases in water, with what a label leaves out.

Ions shield each other (the Davies equation), each stock is a little off its stated strength, each
pKa a little off the book's, and everything has taken up carbon dioxide from the air.
"""

from collections.abc import Sequence
from math import sqrt
from random import Random
from typing import ClassVar, NamedTuple

from pydantic import Field

from simulators.chemistry import Chemistry, Contents
from simulators.config import Span, Table

_PKW = 14.1  # at 22 °C
_STRENGTH_ERROR, _PKA_ERROR = 0.006, 0.03
_HALVINGS, _ROUNDS = 24, 4


class SoluteConfig(Table):
    molar: float = Field(ge=0)
    pka: list[float] = Field(default_factory=list)
    charge: int = 0  # of the fully protonated form


class Stock(Table):
    solutes: list[SoluteConfig]
    adjusted_to_ph: float | None = Field(default=None, ge=1, le=13)  # with HCl or NaOH
    strength_between: Span = (1 - _STRENGTH_ERROR, 1 + _STRENGTH_ERROR)  # as a share of `molar`


class AcidBaseOptions(Table):
    reagents: dict[str, Stock] = Field(default_factory=dict)  # any other is water


class Solute(NamedTuple):
    molar: float
    pkas: Sequence[float]
    charge: int


class AcidBase(Chemistry):
    Options: ClassVar[type[Table]] = AcidBaseOptions

    def __init__(self, seed: int, options: AcidBaseOptions) -> None:
        super().__init__(seed, options)
        self._carbonate = Solute(Random(f"{seed}/air").uniform(1e-5, 2e-5), (6.35, 10.33), 0)
        self._stocks = {name: self._make(name, stock) for name, stock in options.reagents.items()}

    def ph(self, contents_ul: Contents) -> float:
        volume_ul = sum(contents_ul.values())
        solutes = [
            solute._replace(molar=solute.molar * ul / volume_ul)
            for name, ul in contents_ul.items()
            for solute in self._stocks.get(name, ())
        ]
        return _equilibrium_ph([*solutes, self._carbonate])

    def properties(self, contents_ul: Contents) -> dict[str, float]:
        return {"ph": self.ph(contents_ul)} if sum(contents_ul.values()) > 0 else {}

    def _make(self, name: str, stock: Stock) -> list[Solute]:
        random = Random(f"{self.seed}/{name}/stock")
        strength = random.uniform(*stock.strength_between)
        solutes = [
            Solute(each.molar * strength, sorted(map(self._true_pka, each.pka)), each.charge)
            for each in stock.solutes
        ]
        if stock.adjusted_to_ph is None:
            return solutes
        adjusted, shielding = solutes, 0.0
        for _ in range(_ROUNDS):
            excess = _sums(solutes, stock.adjusted_to_ph, shielding)[0]
            adjusted = [*solutes, Solute(abs(excess), (), -1 if excess > 0 else 1)]
            shielding = _davies(_sums(adjusted, stock.adjusted_to_ph, shielding)[1])
        return adjusted

    def _true_pka(self, stated: float) -> float:
        return stated + Random(f"{self.seed}/pka/{stated}").uniform(-_PKA_ERROR, _PKA_ERROR)


def _davies(ionic_strength: float) -> float:
    """-log10 of a singly charged ion's activity coefficient."""
    root = sqrt(ionic_strength)
    return 0.507 * (root / (1 + root) - 0.3 * ionic_strength)


def _sums(solutes: Sequence[Solute], ph: float, shielding: float) -> tuple[float, float]:
    """The net charge and the ionic strength, in mol/L, if the pH were this."""
    hydrogen, hydroxide = 10 ** (shielding - ph), 10 ** (shielding + ph - _PKW)
    net, squares = hydrogen - hydroxide, hydrogen + hydroxide
    for molar, pkas, charge in solutes:
        z, form, all_forms, charges, squared = charge, 1.0, 1.0, charge * 1.0, charge**2 * 1.0
        for pka in pkas:
            form *= 10 ** (ph - pka + shielding * (1 - 2 * z))
            z -= 1
            all_forms += form
            charges += z * form
            squared += z * z * form
        net += molar * charges / all_forms
        squares += molar * squared / all_forms
    return net, squares / 2


def _equilibrium_ph(solutes: Sequence[Solute]) -> float:
    ph, shielding = 7.0, 0.0
    for _ in range(_ROUNDS):
        low, high = -2.0, 16.0
        for _ in range(_HALVINGS):
            ph = (low + high) / 2
            low, high = (ph, high) if _sums(solutes, ph, shielding)[0] > 0 else (low, ph)
        shielding = _davies(_sums(solutes, ph, shielding)[1])
    return ph


Model = AcidBase
