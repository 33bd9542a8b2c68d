"""Exams: a task for an agent, set on a station and scored from its journal."""
