"""What each back end of PyLabRobot 0.2.2 really does, from reading its source."""

from dataclasses import dataclass, field, replace
from typing import Any

ABSORBANCE, FLUORESCENCE, LUMINESCENCE = READS = ("absorbance", "fluorescence", "luminescence")


@dataclass(frozen=True)
class Backend:
    module: str
    kinds: tuple[str, ...]
    """The kinds of device that it can be."""
    port: str | None = None
    """The argument that takes a serial port."""
    usb_serial: str | None = None
    """The argument, of its box if it has one, that takes a USB serial number."""
    box: tuple[str, str] | None = None
    """The argument that takes its control box, and that box's class."""
    device_free: bool = False
    setup_moves: bool = False
    """Then `setup` is put off until there is a permit."""
    calls: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Arguments that a method is always given."""
    identify: str | None = None
    """A method that asks for the serial number, and does nothing else."""
    latch: bool = False
    """It has a plate lock or a tray."""
    reads: tuple[str, ...] = ()
    reads_wells: bool = False
    """It can read any choice of wells. Otherwise it reads the plate, and the rest is dropped."""
    blanks_at_setup: bool = False
    rpm: tuple[float, float] | None = None
    """Set for a shaker. Outside these, the back end raises."""
    celsius: tuple[float, float] = (-273, 1e9)
    only_index: int | None = None


_ANY_RPM = (1, 1e9)
_SHAKES_AND_HEATS = ("heater", "instrument")
_INHECO_BOX = ("control_box", "pylabrobot.temperature_controlling.InhecoTECControlBox")

_READER = Backend("pylabrobot.plate_reading", ("reader",), latch=True, reads=READS)
_BIOTEK = replace(_READER, usb_serial="device_id", identify="get_serial_number", reads_wells=True)
_SPECTRAMAX = replace(_READER, port="port")

BACKENDS = {
    "CytationBackend": _BIOTEK,
    "SynergyH1Backend": _BIOTEK,
    "CLARIOstarBackend": replace(
        _READER, usb_serial="device_id", setup_moves=True, reads=(ABSORBANCE, LUMINESCENCE)
    ),
    "ByonoyAbsorbance96AutomateBackend": replace(
        _READER, latch=False, reads=(ABSORBANCE,), blanks_at_setup=True
    ),
    "ByonoyLuminescence96AutomateBackend": replace(_READER, latch=False, reads=(LUMINESCENCE,)),
    "MolecularDevicesSpectraMaxM5Backend": _SPECTRAMAX,
    "MolecularDevicesSpectraMax384PlusBackend": replace(_SPECTRAMAX, reads=(ABSORBANCE,)),
    "MolecularDevicesSpectraMaxGeminiEMBackend": replace(
        _SPECTRAMAX, reads=(FLUORESCENCE, LUMINESCENCE)
    ),
    "ExperimentalTecanInfinite200ProBackend": replace(_READER, setup_moves=True, reads_wells=True),
    "ExperimentalSparkBackend": replace(
        _READER, setup_moves=True, reads=(ABSORBANCE, FLUORESCENCE)
    ),
    "PlateReaderChatterboxBackend": replace(_READER, device_free=True, reads_wells=True),
    "MettlerToledoWXS205SDUBackend": Backend(
        "pylabrobot.scales", ("balance",), port="port", identify="request_serial_number"
    ),
    "ScaleChatterboxBackend": Backend("pylabrobot.scales", ("balance",), device_free=True),
    "BioShake": Backend(
        "pylabrobot.heating_shaking",
        _SHAKES_AND_HEATS,
        port="port",
        calls={"setup": {"skip_home": True}},  # or it would reset and home at each connection
        latch=True,
        rpm=_ANY_RPM,
    ),
    "HamiltonHeaterShakerBackend": Backend(
        "pylabrobot.heating_shaking",
        _SHAKES_AND_HEATS,
        usb_serial="serial_number",
        box=("interface", "pylabrobot.heating_shaking.HamiltonHeaterShakerBox"),
        setup_moves=True,
        latch=True,
        rpm=(20, 2000),
        celsius=(0.1, 105),
    ),
    "InhecoThermoshakeBackend": Backend(
        "pylabrobot.heating_shaking",
        _SHAKES_AND_HEATS,
        usb_serial="serial_number",
        box=_INHECO_BOX,
        rpm=(60, 2000),
        only_index=1,  # it sends the speed to slot 1, whatever its index
    ),
    "HeaterShakerChatterboxBackend": Backend(
        "pylabrobot.heating_shaking", _SHAKES_AND_HEATS, device_free=True, latch=True, rpm=_ANY_RPM
    ),
    "ShakerChatterboxBackend": Backend(
        "pylabrobot.shaking", ("instrument",), device_free=True, latch=True, rpm=_ANY_RPM
    ),
    "InhecoCPACBackend": Backend(
        "pylabrobot.temperature_controlling.inheco.cpac_backend",
        ("heater",),
        usb_serial="serial_number",
        box=_INHECO_BOX,
    ),
    "OpentronsTemperatureModuleUSBBackend": Backend(
        "pylabrobot.temperature_controlling.opentrons_backend_usb", ("heater",), port="port"
    ),
    "TemperatureControllerChatterboxBackend": Backend(
        "pylabrobot.temperature_controlling", ("heater",), device_free=True
    ),
}
