"""`stationd`, with a wall clock that is off by the seconds in the station's file `offset`."""

import os
import time
from pathlib import Path

from edge.cli.main import main

if __name__ == "__main__":
    offset, real = Path(os.environ["STATIOND_DIR"], "offset"), time.time
    time.time = lambda: real() + float(offset.read_text() or 0)
    main()
