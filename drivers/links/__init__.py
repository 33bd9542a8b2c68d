"""The only code that opens a device.

A driver holds a link: `serial`, `modbus`, `opcua` or `sila`. Below the first two, from the top:

- `serial_bus` is shared by the devices on one serial port. It has the clock and does the waiting.
- `turns` decides what is sent next and which `exchange` a frame answers. It has no I/O.
- `serial_port` moves the bytes.
"""
