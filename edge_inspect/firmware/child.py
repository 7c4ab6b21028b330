"""Calling a function in another interpreter, since numba's options and the number of lanes are fixed at import."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from edge_inspect.errors import InspectError

Answer = TypeVar("Answer")

_SERVE = "import pickle, sys; call, given = pickle.load(sys.stdin.buffer); pickle.dump(call(*given), sys.stdout.buffer)"


def in_child(lanes: int, function: Callable[..., Answer], *arguments: Any) -> Answer:
    """`function(*arguments)`, where numba optimises nothing for this computer's 64-bit layout."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= {"NUMBA_OPT": "0", "EDGE_INSPECT_LANES": str(lanes), "PYTHONPATH": os.pathsep.join(sys.path)}
    request = pickle.dumps((function, arguments))
    done = subprocess.run([sys.executable, "-Pc", _SERVE], input=request, env=environment, capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"status {done.returncode}"
        raise InspectError(f"the compiler stopped ({cause}). Check that there is free memory, and try again.")
    return cast(Answer, pickle.loads(done.stdout))
