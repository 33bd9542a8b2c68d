"""Makes a simulated copy of a station. It writes `bench.toml`, and never imports the simulator."""
