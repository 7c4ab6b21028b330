"""Integer numba kernels: ±1/0 operators, add-only zonal sums, distances to class means.

Kernels work on *planes*: 2-D int16 arrays whose rows are padded to a whole number of lanes.
They check no bounds. `program.Program` lays planes out so that they need not.
"""
