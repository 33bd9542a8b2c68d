"""A copy of a station that runs in your process, with no devices and no waiting.

`Twin` is the one public name. See docs/twin.md.
"""

from stationd_twin.shadows import refuse_shadows

refuse_shadows()

from stationd_twin.twin import Twin  # noqa: E402

__all__ = ["Twin"]
