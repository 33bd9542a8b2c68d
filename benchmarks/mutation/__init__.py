"""Mutation testing of `interlocks/`. mutmut's settings are in `pyproject.toml`."""
