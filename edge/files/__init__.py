"""The station's folder and the files that people edit in it."""
