"""An overhead camera: pictures of the true deck, served as MJPEG."""

from simulators.camera.device import Model

__all__ = ["Model"]
