"""Compiling a model and the kernels for a microcontroller."""
