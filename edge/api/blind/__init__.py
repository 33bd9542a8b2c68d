"""What the coordinator of a blind run is shown. What is not listed here is withheld."""
