"""From steps to operations, and their rehearsal. No I/O, and no power to permit."""
