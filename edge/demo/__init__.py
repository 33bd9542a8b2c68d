"""`stationd demo`: a simulated station, and a short experiment on it."""
