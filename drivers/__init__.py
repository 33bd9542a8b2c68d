"""A small file for each instrument. Only `drivers.plugin` is public."""
