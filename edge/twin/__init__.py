"""Tries the colour predictor on a table of measured recipes."""
