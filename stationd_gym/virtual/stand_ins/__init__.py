"""Devices that act straight on the simulator's world, with no driver, link or wire between."""

from stationd_gym.virtual.stand_ins.bench import StandInBench

__all__ = ["StandInBench"]
