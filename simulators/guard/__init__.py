"""The interlock microcontroller, which holds the bench's actuator power on."""

from simulators.guard.device import Model

__all__ = ["Model"]
