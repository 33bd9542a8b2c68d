"""Matches a colour by fitting how much light each dye takes from the wells made so far."""

from typing import Any

import numpy as np

from .lab import Json, Lab, measure, mix

Array = np.ndarray[Any, np.dtype[np.float64]]

_DYES = ("red", "green", "blue")
_WELL_UL, _LEAST_UL, _MOST_UL, _TYPICAL_UL = 200.0, 1.0, 65.0, 30.0
_FIRST_UL = ((30, 5, 5), (5, 30, 5), (5, 5, 30))
# How far each dye is expected to bend the Beer-Lambert law, and the error of a sound or a suspect
# sample, all beside a slope of 1.
_BEND, _SOUND, _SUSPECT = 0.05, 0.002, 0.05


async def match_colour(lab: Lab) -> None:
    made: list[tuple[Array, Json]] = []
    suspect: set[str] = set()
    best: Json = {}
    for number in range(lab.max_samples):
        if number < len(_FIRST_UL):
            dyes_ul, why = np.array(_FIRST_UL[number], float), "To learn what this dye does."
        else:
            dyes_ul, why = _aim(lab.target["lab"], made, suspect), "The fit's best recipe."
        recipe = dict(zip(_DYES, dyes_ul.tolist(), strict=True))
        steps = mix({"water": round(_WELL_UL - dyes_ul.sum(), 1), **recipe}), measure("colour")
        if await lab.allows(*steps) and (seen := await lab.do(why, *steps)):
            made.append((dyes_ul, seen))
        if await lab.mend_pumps():
            suspect = await lab.suspect_actions()
        sound = [seen for _, seen in made if seen["id"] not in suspect]
        best = min(sound, key=lambda seen: seen["distance"], default={})
        near = [seen for seen in sound if seen["distance"] <= lab.finish.get("within", np.inf)]
        if len(near) >= lab.finish.get("matches", 1) and len(sound) >= lab.finish.get("samples", 0):
            break
    await lab.claim(best, "lab")


def _aim(target: list[float], made: list[tuple[Array, Json]], suspect: set[str]) -> Array:
    errors = np.array([[_SUSPECT if seen["id"] in suspect else _SOUND] for _, seen in made])
    terms = np.array([_terms(dyes_ul) for dyes_ul, _ in made]) / errors
    taken = np.array([_absorbed(seen["lab"]) for _, seen in made]) / errors
    fit = np.linalg.solve(terms.T @ terms + np.eye(terms.shape[1]), terms.T @ taken)
    dyes_ul = np.full(len(_DYES), _TYPICAL_UL / 2)
    for _ in range(12):  # Newton's method
        here = _terms(dyes_ul) @ fit
        slopes = np.array([_terms(dyes_ul + nudge) @ fit - here for nudge in np.eye(len(_DYES))])
        step = np.linalg.lstsq(slopes.T, _absorbed(target) - here)[0]
        dyes_ul = np.clip(dyes_ul + step, _LEAST_UL, _MOST_UL)
    return dyes_ul.round(1)


def _terms(dyes_ul: Array) -> Array:
    amounts = dyes_ul / _TYPICAL_UL
    return np.concatenate([amounts, _BEND * np.outer(amounts, amounts).ravel()])


def _absorbed(lab: list[float]) -> Array:
    """The logarithms of X, Y and Z, which are nearly linear in the amounts of dye."""
    lightness = (lab[0] + 16) / 116
    return -3 * np.log([lightness + lab[1] / 500, lightness, lightness - lab[2] / 200])
