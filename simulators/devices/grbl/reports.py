"""GRBL's settings, and the status line that depends on them."""

from simulators.config import Box, Point
from simulators.devices.grbl.axes import PULL_OFF_MM
from simulators.devices.grbl.gcode import MM_AN_INCH

REPORT_MASK, INCHES, SOFT_LIMITS, HOMING, SEEK_RATE = 10, 13, 20, 22, 25
MAX_RATE, MAX_TRAVEL = 110, 130  # of X; those of Y and Z follow
Settings = dict[int, float]


def default_settings(travel: Box, mm_per_min: float) -> Settings:
    settings: Settings = {0: 10, 1: 255, 2: 0, 3: 0, 4: 0, 5: 0, 6: 0, 10: 1, 11: 0.01, 12: 0.002}
    settings |= {13: 0, 20: 1, 21: 0, 22: 1, 23: 0, 24: 100, 25: mm_per_min, 26: 250}
    settings |= {27: PULL_OFF_MM, 30: 1000, 31: 0, 32: 0}
    for axis, (low, high) in enumerate((travel.x, travel.y, travel.z)):
        settings |= {100 + axis: 250, MAX_RATE + axis: mm_per_min, 120 + axis: 500}
        settings[MAX_TRAVEL + axis] = high - low + 2 * PULL_OFF_MM
    return settings


def list_settings(settings: Settings) -> list[str]:
    return [
        f"${key}={value:.{3 if key >= 100 or key in (11, 12, 24, 25, 27) else 0}f}"
        for key, value in sorted(settings.items())
    ]


def status_line(
    state: str, machine_mm: Point, offset_mm: Point, feed: float, settings: Settings, count: int
) -> str:
    def show(values: tuple[float, ...]) -> str:
        if settings[INCHES]:
            return ",".join(f"{mm / MM_AN_INCH:.4f}" for mm in values)
        return ",".join(f"{mm:.3f}" for mm in values)

    if int(settings[REPORT_MASK]) & 1:
        position = f"MPos:{show(machine_mm)}"
    else:
        position = f"WPos:{show(tuple(m - o for m, o in zip(machine_mm, offset_mm, strict=True)))}"
    now_and_then = {0: f"|WCO:{show(offset_mm)}", 1: "|Ov:100,100,100"}.get(count % 10, "")
    return f"<{state}|{position}|FS:{feed:.0f},0{now_and_then}>"
