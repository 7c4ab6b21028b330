"""`PYTHONPATH=tests python -m shifts FIRST LAST` runs the shifts with these seeds."""

import sys
from collections import Counter

from shifts.shift import run_shift

tally, violations = Counter(), 0
for seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
    try:
        tally += run_shift(seed, verbose="-v" in sys.argv)
    except AssertionError as violation:
        violations += 1
        print(f"shift {seed}: {violation}", flush=True)
print(f"{violations} violations; {dict(sorted(tally.items()))}")
sys.exit(bool(violations))
