"""Compares today's answers with those of 1.0.0. A field may be added; none may go or change."""

import math
from fnmatch import fnmatchcase

# Paths whose value depends on when and where the station is opened. The key must still be there.
OF_THE_MOMENT = (
    "*/lease_left_s",
    "*/sole_use",
    "describe/version",
    "reports/*/journal/*",
    "state/calibration/*/age_h",
    "state/calibration/*/reason",
    "state/calibration/*/status",
    "state/devices/*/problem",
    "state/file_changes",
    "state/guard/cause",
    "state/journal/seq",
    "state/sensors/*",
    "state/vessels/*/srgb",
)
# Paths that test_surface.py holds to what they offered.
GROWING = ("describe/steps_schema",)
# Where 1.0.0 was wrong: the path, and why today's answer is the right one.
CORRECTED: dict[str, str] = {
    "describe/devices/io/measures": "a relay that is called `light` measures no colour",
}


def differences(then, now, path=""):
    if then == now:
        return
    if any(fnmatchcase(path, each) for each in (*OF_THE_MOMENT, *GROWING, *CORRECTED)):
        return
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            inner = f"{path}/{key}".removeprefix("/")
            yield from differences(value, now[key], inner) if key in now else [f"{inner} has gone"]
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{path}/{index}")
    elif not (isinstance(then, float) and isinstance(now, float) and math.isclose(then, now)):
        yield f"{path} was {then!r:.300}, and is {now!r:.300}"
