"""Several threads on one frame. Each takes the next task, a band of one step's rows, until none is left.

A thread that starts late only finds less to do. The integers are those of `steps.run`.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from edge_inspect.kernels.jit import entry
from edge_inspect.kernels.planes import Cells, Record
from edge_inspect.kernels.steps import run_step

# A task may start once the first `after` tasks are done.
TASK = np.dtype([(name, np.int32) for name in ("step", "first_row", "end_row", "after")], align=True)


@intrinsic  # type: ignore[untyped-decorator]
def _atomic(typing: Any, counters: Any, index: Any, increment: Any) -> Any:
    """Read an int32 that other threads change, and add 1 to it if the constant `increment` says so."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        counter = builder.gep(context.make_array(counters)(context, builder, values[0]).data, [values[1]])
        kind = context.get_value_type(types.int32)
        if increment.literal_value:
            return builder.atomic_rmw("add", counter, kind(1), "acq_rel")
        return builder.load_atomic(counter, "acquire", 4, typ=kind)

    return (types.int32(counters, types.intp, increment), lower) if isinstance(increment, types.Literal) else None


@entry
def share(
    luma: Cells,
    colour: Cells,
    steps: Record,
    planes: Record,
    constants: Cells,
    work: Cells,
    tasks: Record,
    progress: Cells,
    scratch: Cells,
) -> None:
    """Return when all the tasks are done. `progress` starts as zeros: a flag for each task, then a ticket."""
    done = 0
    while done < tasks.size:
        number = _atomic(progress, tasks.size, True)
        needed = tasks[number]["after"] if number < tasks.size else tasks.size
        while done < needed:  # tasks take microseconds: sleeping would cost more than spinning
            done += _atomic(progress, done, False)
        if number < tasks.size:
            task = tasks[number]
            rows = range(task["first_row"], task["end_row"])
            run_step(luma, colour, steps[task["step"]], planes, constants, work, rows, scratch)
            _atomic(progress, number, True)
