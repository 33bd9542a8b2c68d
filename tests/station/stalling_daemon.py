"""`stationd`, with a supervisor that SIGUSR1 stalls, while the event loop goes on."""

import signal

from edge.cli.main import main
from edge.station import supervisor

if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, lambda *_: setattr(supervisor, "TICK_S", 3600))
    main()
