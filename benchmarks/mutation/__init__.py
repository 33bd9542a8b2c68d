"""Mutation testing of `interlocks/`, by the tests in `tests/interlocks/`."""
