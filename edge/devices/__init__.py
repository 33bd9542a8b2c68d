"""Loads drivers and keeps their devices connected."""
