"""A device that is only what `bench.toml` says of it: what it shows, and what it takes."""
