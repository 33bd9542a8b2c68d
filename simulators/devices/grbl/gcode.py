"""The part of GRBL's G-code that a gantry needs."""

import re
from dataclasses import dataclass, replace

from simulators.config import Point

MM_AN_INCH = 25.4
_WORD = re.compile(r"([A-Z])([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))?|(.)", re.DOTALL)
_GROUPS = {
    **dict.fromkeys(("G0", "G1"), "motion"),
    **dict.fromkeys(("G4", "G53"), "once"),
    **dict.fromkeys(("G20", "G21"), "units"),
    **dict.fromkeys(("G90", "G91"), "distance"),
    **{code: code for code in ("G17", "G54", "G94", "M5", "M9")},
}


class GrblError(Exception):
    """Its argument is the number that follows `error:`."""


@dataclass(frozen=True)
class Modes:
    motion: str = "G0"
    units: str = "G21"
    distance: str = "G90"
    feed_mm_per_min: float = 0.0


@dataclass(frozen=True)
class Block:
    modes: Modes
    target_mm: Point | None = None  # in machine coordinates
    dwell_s: float | None = None


def tidy(line: str) -> str:
    return re.sub(r"\([^)]*\)?|;.*|[\x00-\x20]", "", line).upper()


def parse(line: str, modes: Modes, position_mm: Point, work_offset_mm: Point) -> Block:
    codes, values = _words(line)
    once = codes.get("once")
    scale = MM_AN_INCH if codes.get("units", modes.units) == "G20" else 1.0
    modes = replace(
        modes,
        motion=codes.get("motion", modes.motion),
        units=codes.get("units", modes.units),
        distance=codes.get("distance", modes.distance),
        feed_mm_per_min=values["F"] * scale if "F" in values else modes.feed_mm_per_min,
    )
    if (once == "G4") != ("P" in values):
        raise GrblError(28 if once == "G4" else 36)
    if not values.keys() & set("XYZ"):
        return Block(modes, dwell_s=values.get("P"))
    if modes.motion == "G1" and not modes.feed_mm_per_min:
        raise GrblError(22)
    origin = position_mm if modes.distance == "G91" else work_offset_mm
    x, y, z = (
        values[axis] * scale + (0 if once == "G53" else zero) if axis in values else now
        for axis, zero, now in zip("XYZ", origin, position_mm, strict=True)
    )
    return Block(modes, (x, y, z), values.get("P"))


def _words(line: str) -> tuple[dict[str, str], dict[str, float]]:
    codes: dict[str, str] = {}
    values: dict[str, float] = {}
    for letter, number, stray in _WORD.findall(line):
        if stray or not number:
            raise GrblError(1 if stray else 2)
        code = f"{letter}{float(number):g}"
        if code in _GROUPS:
            if _GROUPS[code] in codes:
                raise GrblError(21)
            codes[_GROUPS[code]] = code
        elif letter not in "XYZFPN":
            raise GrblError(20)
        elif letter in values:
            raise GrblError(25)
        elif letter in "FPN" and float(number) < 0:
            raise GrblError(4)
        else:
            values[letter] = float(number)
    return codes, values
