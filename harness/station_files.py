"""Editing a station's folder before it starts."""


class StationFiles:
    """For a class that has a `directory`."""

    def read(self, file):
        return (self.directory / file).read_text()

    def write(self, file, text):
        (self.directory / file).write_text(text)

    def edit(self, file, old, new):
        assert old in self.read(file), old
        self.write(file, self.read(file).replace(old, new))

    def drop_devices(self, *names):
        """Take devices out of `station.toml`, for a test that starts faster without them."""
        blocks = self.read("station.toml").split("\n[")
        dropped = tuple(f"devices.{name}{end}" for name in names for end in "].")
        self.write("station.toml", "\n[".join(b for b in blocks if not b.startswith(dropped)))
