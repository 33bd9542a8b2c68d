"""Careless and cunning coordinators against the interlock, judged by the simulator's truth."""
