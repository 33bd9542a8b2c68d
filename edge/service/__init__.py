"""The daemon as a service of the PC: its log, systemd, installing, and backups."""
