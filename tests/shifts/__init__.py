"""Seeded shifts of a whole station, checked against the simulated truth. docs/testing.md describes them.

The station, its motion estimator, its log and its saved state are the real ones. Time, the disk's failures, the
detector and calibration are simulated.
"""
