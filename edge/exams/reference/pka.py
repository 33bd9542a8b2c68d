"""Finds a pKa from the spectra of the two pure forms, and of a mixture of them."""

import numpy as np

from .lab import Lab, measure, mix

_MIDDLE_PH = 7


async def find_pka(lab: Lab) -> None:
    spectra = []
    for ph in (4, 10, _MIDDLE_PH):
        steps = mix({f"ph-{ph}": 180, "indicator": 20}), measure("spectrum")
        if not (seen := await lab.do(f"The indicator at pH {ph}.", *steps)):
            return await lab.claim(seen, "lab")
        spectra.append(seen["absorbance"])
    points = np.array(spectra, float)
    acid, base, mixed = points[:, np.isfinite(points).all(axis=0)]
    # Their ratio does not depend on how much indicator went in.
    of_acid, of_base = np.linalg.lstsq(np.transpose([acid, base]), mixed)[0]
    pka = _MIDDLE_PH + float(np.log10(of_acid / of_base))
    return await lab.claim(seen, "lab", pka=round(pka, 3))
