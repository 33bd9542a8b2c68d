"""A `colour_zone` in each of its forms, with sRGB as IEC 61966-2-1 prints it."""

import numpy as np

from simulators.colour import delta_e

_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_RELATIVE = _TO_XYZ / _TO_XYZ.sum(axis=1, keepdims=True)
_KAPPA = 24389 / 27


def srgb_of(lab):
    """Clipped and rounded, as an instrument reports it."""
    y = (lab[0] + 16) / 116
    roots = np.array([y + lab[1] / 500, y, y - lab[2] / 200])
    xyz = np.where(roots > 6 / 29, roots**3, (116 * roots - 16) / _KAPPA)
    light = np.linalg.solve(_RELATIVE, xyz).clip(0, 1)
    coded = np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)
    return [round(255 * each) for each in coded.tolist()]


def lab_of(srgb):
    coded = np.array(list(bytes.fromhex(srgb[1:])) if isinstance(srgb, str) else srgb) / 255
    xyz = _RELATIVE @ np.where(coded > 0.04045, ((coded + 0.055) / 1.055) ** 2.4, coded / 12.92)
    x, y, z = np.where(xyz > 216 / 24389, np.cbrt(xyz), (_KAPPA * xyz + 16) / 116).tolist()
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def box_around(srgb, below, above):
    sides = zip("rgb", srgb, below, above, strict=True)
    return {name: [max(0, at - less), min(255, at + more)] for name, at, less, more in sides}


def is_in_box(box, lab):
    return all(
        box[name][0] <= at <= box[name][1] for name, at in zip("rgb", srgb_of(lab), strict=True)
    )


def from_centre(rule, lab):
    return delta_e(lab, rule.get("lab") or lab_of(rule["srgb"]))


def clearance(rule, lab):
    """Roughly how far outside the whole zone a colour is, in ΔE00."""
    if box := rule.get("srgb_box"):
        nearest = np.clip(srgb_of(lab), *np.transpose([box[name] for name in "rgb"]))
        return 0.0 if is_in_box(box, lab) else delta_e(lab, lab_of(nearest)) / 2
    return from_centre(rule, lab) - rule["delta_e"][1]
