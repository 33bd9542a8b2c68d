"""Exams sat under the virtual clock, by the reference planner and by cheats."""
