"""One module for each kind of device that bench.toml can list.

Each kind has a class `Model`, with its keys in `Options` and its faults in `FAULTS`. It subclasses
`SerialDevice`, `TcpDevice` or `ModbusTcpDevice`.
"""
