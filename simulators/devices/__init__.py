"""One module for each kind of device that bench.toml can list."""
