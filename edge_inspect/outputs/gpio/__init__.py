"""Lamps, the stop relay and the heartbeat on GPIO pins, and the pins that are read."""
