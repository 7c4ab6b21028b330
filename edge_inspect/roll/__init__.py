"""Rolls: their log, their grade and their report."""
