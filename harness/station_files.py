"""Editing a station's folder before it starts."""

import re

_PAUSES = "command_gap_s = 0.02, query_gap_s = 0.01"


class StationFiles:
    """For a class that has a `directory`."""

    def read(self, file):
        return (self.directory / file).read_text()

    def write(self, file, text):
        (self.directory / file).write_text(text)

    def edit(self, file, old, new):
        assert old in self.read(file), old
        self.write(file, self.read(file).replace(old, new))

    def shorten_hotplate_pauses(self):
        """The driver waits half a second after each command. The simulated plate needs no wait."""
        options = r'(driver = "ika-namur"\n.*\n)(?:options = \{(.*) \}\n)?'
        text, count = re.subn(
            options,
            lambda old: f"{old[1]}options = {{{old[2] + ',' if old[2] else ''} {_PAUSES} }}\n",
            self.read("station.toml"),
        )
        assert count, "it has no such hotplate"
        self.write("station.toml", text)

    def drop_devices(self, *names):
        """Take devices out of `station.toml`, for a test that starts faster without them."""
        blocks = self.read("station.toml").split("\n[")
        dropped = tuple(f"devices.{name}{end}" for name in names for end in "].")
        self.write("station.toml", "\n[".join(b for b in blocks if not b.startswith(dropped)))
