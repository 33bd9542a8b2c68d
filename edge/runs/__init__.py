"""Runs: a task, a budget and sole use of the station, and the record of how it went."""
