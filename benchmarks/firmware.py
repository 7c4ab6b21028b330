"""Flash, RAM and instructions per frame of exported models under QEMU, checked against the inspector.

    python benchmarks/firmware.py [FOLDER...]

A FOLDER has the MVTec AD layout. Without one, it takes simulated cloth at 320x240.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import edge_inspect
from edge_inspect.firmware.export import export_model
from edge_inspect.firmware.targets import TARGETS
from edge_inspect.simulation.camera import open_simulated
from edge_inspect.sources.source import Frame

EXAMPLE = Path(__file__).parents[1] / "firmware_models/bare_metal"
# QEMU gives each instruction a nanosecond, and its boards' clocks run at 16 and 25 MHz.
INSTRUCTIONS_PER_TICK = {"cortex-m0plus": 62.5, "cortex-m4": 40, "cortex-m7": 40}
SIMULATED = {"plain": "", "checks": "&pattern=checks", "dots": "&pattern=dots", "colour": "&colour=1"}
ROW = "{:14} {:14} {:>8} {:>9} {:>13} {:>8}  {}"

Cloth = tuple[str, edge_inspect.Model, list[Frame]]


def simulated_cloths() -> Iterator[Cloth]:
    def frames(options: str) -> list[Frame]:
        source = open_simulated(f"simulated:woven?frames=24&speed=247{options}", (320, 240))
        return list(iter(source.read, None))

    for name, options in SIMULATED.items():
        model = edge_inspect.calibrate(frame.pixels for frame in frames(options))
        yield name, model, frames(f"{options}&defects=1&seed=2")

    bordered = frames(SIMULATED["dots"])
    for frame in bordered:
        frame.pixels[:, :40] = frame.pixels[:, -30:] = 20
    yield "dots, edges", edge_inspect.calibrate((f.pixels for f in bordered), exclude=[(200, 10, 20, 20)]), bordered


def real_cloth(folder: Path) -> Cloth:
    model = edge_inspect.calibrate(map(edge_inspect.read_image, sorted(folder.glob("train/good/*"))))
    paths = sorted(folder.glob("test/*/*"))
    return folder.name, model, [Frame(edge_inspect.read_image(path), str(path), 0) for path in paths]


def measure(name: str, model: edge_inspect.Model, frames: list[Frame], target: str) -> bool:
    """Print a row, and say whether every result matched."""
    made = export_model(model, TARGETS[target], frames=frames)
    with tempfile.TemporaryDirectory() as folder:
        made.save(Path(folder))
        done = subprocess.run(["make", "-sC", EXAMPLE, "run", f"EXPORT={folder}"], capture_output=True, text=True)
    lines = re.findall(r"^(\w+) .* ticks=(\d+)(.*)$", done.stdout, re.M)
    if not lines:
        sys.exit(done.stdout + done.stderr)
    most = round(max(int(ticks) for _, ticks, _ in lines) * INSTRUCTIONS_PER_TICK[target])
    sizes = (f"{size:,}" for size in (sum(made.flash.values()), sum(made.ram.values()), most))
    matches = f"{sum(not differs for *_, differs in lines)}/{made.vector_count}"
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in Counter(line[0] for line in lines).most_common())
    print(ROW.format(name, target, *sizes, matches, verdicts), flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    cloths = map(real_cloth, map(Path, sys.argv[1:])) if sys.argv[1:] else simulated_cloths()
    print(ROW.format("CLOTH", "TARGET", "FLASH", "RAM", "INSTRUCTIONS", "MATCH", "VERDICTS"))
    matched = [measure(*cloth, target) for cloth in cloths for target in INSTRUCTIONS_PER_TICK]
    sys.exit(not all(matched))
