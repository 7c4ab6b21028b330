"""`write` stores models, frames and every plane that the kernels make of them. `check` makes the planes again."""

import argparse
import json
import platform
import sys
import zlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edge_inspect import Inspector, Model, calibrate
from edge_inspect.detect.inspector import kernel_inputs
from edge_inspect.frames import Pixels
from edge_inspect.kernels import steps
from edge_inspect.kernels.program import Executable, Program
from edge_inspect.simulation.camera import Simulated
from edge_inspect.simulation.cloth import Fabric, Flaw

CASES: dict[str, dict[str, Any]] = {
    "plain": {},
    "colour": {"weave": "twill", "colour": True},
    "patterned": {"pattern": "checks"},
    "selvedge": {"weave": "knitted"},
}
VERDICTS = {"good": "good", "hole": "defect", "stain": "defect", "dark": "blind", "glare": "blind"}


def pictures(case: str, width: int, height: int) -> tuple[list[Pixels], dict[str, Pixels]]:
    """Frames to calibrate on, and frames to inspect."""

    def view(position: int, *flaws: Flaw) -> Pixels:
        frame = Simulated(Fabric(width, seed=position, flaws=flaws, **CASES[case]), height, ()).picture(position)
        if case == "selvedge":
            frame[:, : width // 6] = 20
        return frame

    good, random = view(0), np.random.default_rng(0)
    trials = {kind: view(0, Flaw.at(kind, width // 2, height // 2)) for kind in ("hole", "stain")}
    trials |= {"good": good, "dark": good // 32, "glare": np.full_like(good, 255)}
    trials["noise"] = random.integers(0, 256, good.shape, np.uint8)
    trials["extremes"] = 255 * random.integers(0, 2, good.shape, np.uint8)
    return [view(i * (height + 7)) for i in range(1, 13)], trials


def checksums(program: Program, executable: Executable) -> list[int]:
    """One for each plane of the workspace, whatever the number of lanes."""
    planes = [plane for (constant, plane), n in program._numbers.items() if not constant and n != steps.SCRATCH]
    return [zlib.crc32(executable.cells(plane).tobytes()) for plane in planes]


def outcome(model: Model, frame: Pixels) -> dict[str, Any]:
    program = model.feature_bank().program
    executable = program.executable()
    executable.run(*kernel_inputs(frame, model))
    return {"planes": checksums(program, executable), "result": repr(Inspector(model).inspect(frame))}


def write(folder: Path, case: str, size: list[int]) -> None:
    samples, trials = pictures(case, *size)
    model = calibrate(samples)
    kinds = {"colour": model.colour, "patterned": model.striped, "selvedge": model.tables.edges is not None}
    if not kinds.get(case, True):
        sys.exit(f"The {case} cloth no longer gives a model of its kind.")
    model.save(folder / f"{case}.model")
    np.savez(folder / f"{case}.npz", samples=samples, **trials)
    (folder / f"{case}.json").write_text(json.dumps({name: outcome(model, frame) for name, frame in trials.items()}))


def check(folder: Path, case: str) -> list[str]:
    """What is wrong."""
    model, frames = Model.load(folder / f"{case}.model"), np.load(folder / f"{case}.npz")
    expected = json.loads((folder / f"{case}.json").read_text())
    faults = [f"other integers for {name}" for name in expected if outcome(model, frames[name]) != expected[name]]
    inspector = Inspector(calibrate(frames["samples"]))
    for name, verdict in VERDICTS.items():
        if (given := inspector.inspect(frames[name]).verdict.name.lower()) != verdict:
            faults.append(f"calibrated here, {name} is {given}")
    passed = f"{len(expected)} frames of {len(expected['good']['planes'])} planes are the same; calibration works"
    print(f"  {case}: {'; '.join(faults) or passed}", flush=True)
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["write", "check"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--size", type=int, nargs=2, default=[483, 357])
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    if arguments.action == "write":
        for case in arguments.only:
            write(arguments.folder, case, arguments.size)
        return
    versions = f"Python {platform.python_version()}, numpy {np.__version__}, OpenCV {cv2.__version__}"
    print(f"{platform.machine()}, {versions}", flush=True)
    sys.exit(sum(len(check(arguments.folder, case)) for case in arguments.only) > 0)


if __name__ == "__main__":
    main()
