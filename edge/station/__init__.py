"""The running station: its queue, executor, supervisor and stops."""
