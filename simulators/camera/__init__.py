"""An overhead camera: pictures of the true deck, served as MJPEG.

It looks at the site where its `plate` starts, unless it has a `site`. `centre_mm` moves the middle
of its view and its markers. `lid` draws a lid's glint. `chart` draws a 24-patch chart 113 mm left
of the plate's middle, with patches 9 mm apart. A fault's `value` is a gain for `tint` and `light`,
mm for `blur` and `shift_plate`, and a well for `clip`.
"""

from simulators.camera.device import Model

__all__ = ["Model"]
