"""How far a pump's delivery is from what its plunger was told to do."""

from math import hypot
from random import Random

USUAL_PERCENT = 6


class PumpError:
    """A hidden gain and offset, fixed by the seed and the pump's name, and noise on each push."""

    def __init__(self, seed: int, name: str, most_percent: float = USUAL_PERCENT) -> None:
        self._random = Random(f"{seed}/{name}/error")
        self.gain = self._random.uniform(1 - most_percent / 100, 1 + most_percent / 100)
        self.offset_ul = self._random.uniform(-0.05, 0.05)
        self.drift = 1.0

    def scatter(self, sigma: float) -> float:
        """A factor near one, for one run of a continuous pump."""
        return 1 + sigma * max(-3.0, min(3.0, self._random.gauss(0, 1)))

    def delivered_ul(self, nominal_ul: float) -> float:
        """What one push of this size really moves."""
        if nominal_ul <= 0:
            return 0.0
        sigma_ul = hypot(0.001 * nominal_ul, 0.015)
        noise_ul = sigma_ul * max(-3.0, min(3.0, self._random.gauss(0, 1)))
        return max(0.0, nominal_ul * self.gain * self.drift + self.offset_ul + noise_ul)
