"""Runs a vendor's library in another process, where a hang or a crash harms only its own device.

`driver` and `process` are the daemon's side. `keeper` and `worker` are programs for whichever
Python the device names. They import only the standard library, and nothing of ours is on their
path.
"""
