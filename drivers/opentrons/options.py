"""What a user says of the robot and its parts, in `options`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from protocol.model import Model, Name

Slot = Annotated[str, BeforeValidator(lambda slot: str(slot).upper())]
Height = Annotated[float, Field(ge=0, le=150)]


class Stand(Model):
    """Something that fills a slot and bears labware, such as a balance."""

    slot: Slot
    """The slot that it fills."""
    height_mm: Height
    """How far above the deck it holds its labware."""


class RobotOptions(Model):
    model: Literal["OT-2", "Flex"]
    """Which robot it is."""
    gripper: bool = False
    """A Flex has one. Without it, a person carries out `move_labware`."""
    trash: Slot | None = None
    """The slot of a Flex's bin: A3, if left out."""
    stands: dict[Name, Stand] = Field(default_factory=dict)
    """Whatever fills a slot and bears labware, such as a balance. Labware whose `site` is the
    stand's name stays on it."""
    allow_uncalibrated: bool = False
    """Accept an OT-2 with no deck calibration. For a simulated one only."""


class FilledRobotOptions(RobotOptions):
    labware: dict[Name, str]
    """The file of each."""


class PipetteOptions(Model):
    mount: Literal["left", "right"]
    """The mount that holds it."""
    model: str
    """Opentrons' name for it, such as `p300_single_gen2`."""


class ModuleOptions(Model):
    model: str
    """Opentrons' name for it, such as `heaterShakerModuleV1`."""
    slot: Slot
    """Where it stands. The module is also a site, under the device's name."""
    adapter_mm: Height = 0
    """How far an adapter or a block lifts the labware on it. Measure it."""
