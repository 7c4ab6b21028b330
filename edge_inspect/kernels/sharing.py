"""Several threads on one frame. Each has its own bands of the steps' rows, and takes another's only if that is late.

A thread thus keeps to one part of the frame, which stays in its cache. The integers are those of `steps.run`.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from edge_inspect.kernels.jit import entry
from edge_inspect.kernels.planes import Cells, Record
from edge_inspect.kernels.steps import run_step

# A task may start once the first `after` tasks are done.
TASK = np.dtype([(name, np.int32) for name in ("step", "first_row", "end_row", "after", "thread")], align=True)
CLAIMED, DONE = 0, 1
PATIENCE = 200_000  # looks at a flag: about 0.1 ms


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
    thread: int,
    scratch: Cells,
) -> None:
    """Return when all the tasks are done. `progress` starts as zeros: CLAIMED and DONE for each task."""
    own = done = waited = 0
    alone = False  # once another thread was late, it is not waited for again
    while done < len(tasks):
        while own < len(tasks) and tasks[own]["thread"] != thread:
            own += 1
        if own < len(tasks) and tasks[own]["after"] <= done:
            number, own = own, own + 1
        elif _atomic(progress[done], DONE, False):
            done, waited = done + 1, waited if alone else 0
            continue
        elif waited < PATIENCE or _atomic(progress[done], CLAIMED, False):
            waited += 1  # tasks take microseconds: sleeping would cost more than spinning
            continue
        else:
            number, alone = done, True
        if _atomic(progress[number], CLAIMED, True) == 0:
            task = tasks[number]
            rows = range(task["first_row"], task["end_row"])
            run_step(luma, colour, steps[task["step"]], planes, constants, work, rows, scratch)
            _atomic(progress[number], DONE, True)
