"""A week of work under the virtual clock: what grows, in memory, on disk and at start-up."""
