"""NESP-Lib on the NE-1000: a dose in basic mode, and one in safe mode."""

import json
import sys

from nesp_lib import Port, Pump, PumpingDirection

with Port(sys.argv[1], 19200) as port:
    pump = Pump(port, model_number=1000)
    pump.syringe_diameter_mm = 14.43
    pump.pumping_direction = PumpingDirection.INFUSE
    pump.pumping_rate_ml_per_min = 6.0
    seen = {"firmware": pump.firmware_version, "infused_ml": []}
    for timeout_s, volume_ml in ((0, 0.5), (200, 0.25)):
        pump.safe_mode_timeout_s = timeout_s
        pump.pumping_volume_ml = volume_ml
        pump.volume_infused_clear()
        pump.run()
        seen["infused_ml"].append(pump.volume_infused_ml)
    seen["settings"] = [
        pump.syringe_diameter_mm,
        pump.pumping_rate_ml_per_min,
        pump.pumping_volume_ml,
        pump.safe_mode_timeout_s,
    ]
    try:
        pump.pumping_rate_ml_per_min = 100.0
    except ValueError:
        seen["too_fast"] = "refused"
print(json.dumps(seen))
