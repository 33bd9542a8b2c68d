"""The real station in this process, on the simulator's world and under a virtual clock."""
