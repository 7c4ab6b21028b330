"""Saved fabrics, and the one in use."""
