"""Checks of a station's set-up, each with its remedy."""
