"""Telling light from cloth: shadows and flicker do not move with it."""
