"""Cloth and commands for tests."""

import json
import subprocess
import sysconfig
from pathlib import Path

import cv2
import numpy as np

from edge_inspect.simulation.camera import Simulated
from edge_inspect.simulation.cloth import Fabric, Flaw

WIDTH, HEIGHT = 320, 240
REPEAT_PX = 700
ROOT = Path(__file__).parents[1]
COMMAND = str(Path(sysconfig.get_path("scripts"), "edge-inspect"))


def camera(*flaws, width=WIDTH, height=HEIGHT, seed=7, **fabric):
    return Simulated(Fabric(width, seed=seed, flaws=flaws, **fabric), height, ())


def good_frames(count, *, seed=1, height=HEIGHT, **fabric):
    view = camera(seed=seed, height=height, **fabric)
    return [view.picture(i * (height + 7)) for i in range(count)]


def print_camera(*flaws, **fabric):
    return camera(*flaws, **{"pattern": "print", "colour": True, "repeat_px": REPEAT_PX} | fabric)


def print_frames(*flaws, length_px=3.2 * REPEAT_PX, **fabric):
    """Of moving cloth."""
    view = print_camera(*flaws, seed=1, **fabric)
    return [view.picture(position) for position in np.arange(0, length_px, 47.3)]


def flawed_frame(kind="hole", x=200, y=100, **fabric):
    return camera(Flaw.at(kind, x, y), **fabric).picture(0)


def write_images(folder, frames):
    folder.mkdir(parents=True, exist_ok=True)
    for i, frame in enumerate(frames):
        cv2.imwrite(str(folder / f"frame{i}.png"), frame)
    return folder


def write_video(path, frames, rate=30):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), rate, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame if frame.ndim == 3 else cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    writer.release()
    return path


def command(*arguments, **options):
    """Run the installed command. It must never end in a traceback."""
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def noisy(picture, levels, seed=0):
    noise = np.random.default_rng(seed).normal(0, levels, picture.shape)
    return np.clip(np.rint(picture + noise), 0, 255).astype(np.uint8)


def fine_frames(count, width=960, height=600):
    """Threads with 1% of contrast, under more sensor noise than that and a lamp that falls off by half."""
    lamp = np.linspace(1.2, 0.6, height)[:, None]
    frames = good_frames(count, width=width, height=height)
    return [noisy(lamp * (125 + (frame - 125.0) / 12), 3, seed) for seed, frame in enumerate(frames)]
