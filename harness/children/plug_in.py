from pathlib import Path

from drivers import plugin
from harness.children import TRICKS


class Fickle(plugin.ChildDriver):
    kinds = ("instrument",)

    def __init__(self, setup):
        options = plugin.ChildOptions.model_validate(setup.device.options)
        super().__init__(setup, options, Path(__file__).with_name("program.py"), {"tricks": TRICKS})
        self.capabilities = plugin.Capabilities(
            controls={"trick": plugin.Control("", 0, len(TRICKS) - 1, 1)}, safe_state="off"
        )
