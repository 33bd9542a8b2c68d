"""A file for each kind of rule: its table in `rules.toml`, and the check that enforces it."""
