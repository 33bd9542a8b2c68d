"""The vocabulary that the other packages share. No I/O."""
