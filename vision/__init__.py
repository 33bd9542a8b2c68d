"""Cameras, and frames to measurements."""
