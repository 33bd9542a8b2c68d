"""The only code that opens a device."""
