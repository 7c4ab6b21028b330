"""Simulated cloth, cameras and machines, for the demo and the tests."""
