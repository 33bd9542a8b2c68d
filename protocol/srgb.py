"""Colours as people give them: sRGB, as one colour or as a box."""

import re
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, PlainSerializer, Strict, model_validator

from protocol.model import InputError, Model

_HEX = "^#[0-9A-Fa-f]{6}$"
_FORMS = 'write three whole numbers from 0 to 255, such as [128, 80, 160], or "#8050a0"'


def channels(colour: object) -> tuple[int, int, int]:
    """Fractions are refused, since [0.5, 0.3, 0.6] would otherwise be taken for black."""
    if isinstance(colour, str) and re.fullmatch(_HEX, colour):
        colour = list(bytes.fromhex(colour[1:]))
    if not isinstance(colour, list | tuple) or len(colour) != 3:
        raise InputError(_FORMS)
    if not all(type(each) in (int, float) and each in range(256) for each in colour):
        raise InputError(_FORMS)
    red, green, blue = map(int, colour)
    return red, green, blue


def _checked(colour: object) -> object:
    whole = channels(colour)
    return colour if isinstance(colour, str) else whole


Channel = Annotated[int, Field(ge=0, le=255)]
ChannelSpan = Annotated[tuple[Channel, Channel], Strict(False), PlainSerializer(list)]
Hex = Annotated[str, Field(pattern=_HEX)]
Srgb = Annotated[tuple[Channel, Channel, Channel] | Hex, BeforeValidator(_checked)]


class SrgbBox(Model):
    """The colours whose `srgb`, as a measurement gives it, is within all three ranges. That is
    rounded, and clipped to 0 and 255 for a colour beyond the gamut."""

    r: ChannelSpan
    """Red, from the least to the most."""
    g: ChannelSpan
    """Green."""
    b: ChannelSpan
    """Blue."""

    @model_validator(mode="after")
    def _rises(self) -> Self:
        for name, (low, high) in zip("rgb", self.spans, strict=True):
            if low > high:
                raise InputError(f"write the lower end first: [{high}, {low}]", name)
        return self

    @property
    def spans(self) -> tuple[tuple[int, int], ...]:
        return self.r, self.g, self.b

    def holds(self, srgb: Sequence[int]) -> bool:
        return all(low <= each <= high for each, (low, high) in zip(srgb, self.spans, strict=True))

    def __str__(self) -> str:
        return "r {} to {}, g {} to {}, b {} to {}".format(*self.r, *self.g, *self.b)
