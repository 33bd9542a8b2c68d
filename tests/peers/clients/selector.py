"""matterlab-pumps on the XCalibur, in the DT framing, with a distribution valve."""

import json
import select
import sys

from matterlab_pumps.tecan_xc_pump import TecanXCPump


class Patient(TecanXCPump):
    def write(self, command):
        """It discards an answer after a fixed 50 ms, which a busy machine can overrun."""
        super().write(command)
        select.select([self.device], [], [], 30)


pump = Patient(sys.argv[1], 0, syringe_volume=0.0005, num_valve_port=6, out_valve=4, timeout=30)
pump.port = 1
pump.volume = 0.3
pump.port = 3
pump.volume = 0.1
print(json.dumps({"port": pump.port, "volume_ml": pump.volume}))
