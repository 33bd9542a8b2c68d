"""What a simulated sensor reads until a test says otherwise."""

from math import ceil, floor, inf, isfinite

from edge.simulation.parts import Facts


def resting(
    sensor: str,
    facts: Facts,
    usual: float,
    low: float | None = None,
    high: float | None = None,
    grid: tuple[float, float] = (0, 0),
) -> float:
    """`usual`, if the sensor's range and the rules allow it: else commissioning would be refused.
    `grid` is the step and the offset of what the wire can carry."""
    ranges = [(low, high), *((r.min, r.max) for r in facts.sensor_rules if r.sensor == sensor)]
    least = max([-inf, *(each for each, _ in ranges if each is not None)])
    most = min([inf, *(each for _, each in ranges if each is not None)])
    if least <= usual <= most:
        return usual
    if isfinite(least) and isfinite(most):
        return (least + most) / 2
    limit, inwards = (least, ceil) if usual < least else (most, floor)
    step, offset = grid
    return round(inwards(round((limit - offset) / step, 6)) * step + offset, 9) if step else limit
