"""Calibration, the model and its file, and the inspector."""
