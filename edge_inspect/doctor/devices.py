"""Cameras, serial ports and GPIO chips: which are there, and whether the station may use them."""

import grp
import os
import pwd
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from serial.tools.list_ports import comports

from edge_inspect.doctor.check import Check, Level
from edge_inspect.outputs.gpio.chip import PI_CHIP_LABELS
from edge_inspect.outputs.gpio.settings import GpioSettings
from edge_inspect.sources.controls import AttachedCamera, Mode

CONSOLES = Path("/sys/class/tty/console/active")


def check_cameras(cameras: list[AttachedCamera], *, needed: bool, held: bool) -> Iterator[Check]:
    """A Pi camera that a running station has `held` does not tell its modes."""
    if not cameras:
        remedy = (
            "Plug in a USB camera. For a Pi camera, check the ribbon cable with `rpicam-hello --list-cameras`, "
            "and install python3-picamera2."
        )
        yield Check("camera", Level.PROBLEM if needed else Level.NOTE, "none is attached.", remedy)
    for camera in cameras:
        name = f"{camera.address} ({camera.name})"
        if not camera.problem:
            yield Check("camera", Level.OK, "\n".join([name, *_modes(camera.modes)]))
        elif held:
            yield Check("camera", Level.NOTE, f"{name}: {camera.problem}.", "Stop the station to list its modes.")
        else:
            remedy = "Close other programs that use it, and check the permissions below."
            yield Check("camera", Level.PROBLEM if needed else Level.NOTE, f"{name}: {camera.problem}.", remedy)


def _modes(modes: tuple[Mode, ...]) -> Iterator[str]:
    sizes = defaultdict(list)
    for mode in modes:
        sizes[mode.encoding].append(f"{mode.width}x{mode.height}" + (f"@{mode.rate:.3g}" if mode.rate else ""))
    encodings = defaultdict(list)
    for encoding, listed in sizes.items():
        encodings[" ".join(listed)].append(encoding)
    return (f"{' '.join(alike)}: {listed}" for listed, alike in encodings.items())


def check_ports(wanted: Mapping[str, str]) -> Iterator[Check]:
    """`wanted` has each port under the key that names it."""
    lasting = {link.resolve(): link for link in Path("/dev/serial/by-id").glob("*")}
    ports = {str(lasting.get(Path(port.device), port.device)): port.description for port in comports()}
    listed = [name if about == "n/a" else f"{name} ({about})" for name, about in sorted(ports.items())]
    yield Check("serial", Level.OK, "\n".join(listed) or "no port is attached.")
    for key, name in wanted.items():
        device = Path(name).resolve()
        if not device.is_char_device():
            yield Check("serial", Level.PROBLEM, f"{name} is not there.", f"Plug it in, or set {key} to another port.")
        elif CONSOLES.exists() and device.name in CONSOLES.read_text().split():
            remedy = "In `sudo raspi-config`, under Interface Options, turn the serial login shell off."
            yield Check("serial", Level.PROBLEM, f"{name} is also the system's console.", remedy)
        elif device in lasting and device == Path(name):
            remedy = f"Set {key} to {lasting[device]}."
            yield Check("serial", Level.NOTE, f"{name} can get another number at the next start.", remedy)


def check_chips(wanted: GpioSettings | None) -> Iterator[Check]:
    lacking = Level.PROBLEM if wanted else Level.NOTE
    try:
        import gpiod
    except ImportError:
        yield Check("gpio", lacking, "gpiod 2 is not installed.", "Install edge-inspect with the extra `gpio`.")
        return
    found = False
    paths = sorted({path.resolve() for path in Path("/dev").glob("gpiochip*")})
    for path in paths:
        try:
            with gpiod.Chip(str(path)) as chip:
                info = chip.get_info()
                lines = [chip.get_line_info(line) for line in range(info.num_lines)]
        except OSError as error:
            yield Check("gpio", lacking, f"{path}: {error.strerror}.", "Join the group `gpio` to use it.")
            continue
        is_header = info.label in PI_CHIP_LABELS
        about = f"{info.label}, {len(lines)} lines" + (", the Pi's header" if is_header else "")
        yield Check("gpio", Level.OK, f"{path} ({about})")
        if wanted and not found and (Path(wanted.chip).resolve() == path if wanted.chip else is_header):
            found = True
            yield from _check_pins(wanted, [(line.consumer or "the kernel") if line.used else "" for line in lines])
    if wanted and not found:
        remedy = "Set `chip` in [gpio] to a chip that is there, or take [gpio] out of the settings."
        yield Check("gpio", Level.PROBLEM, f"{wanted.chip or 'a Raspberry Pi header'} was not found.", remedy)
    elif not paths:
        yield Check("gpio", Level.OK, "there is no chip, and none is needed.")


def _check_pins(wanted: GpioSettings, holders: list[str]) -> Iterator[Check]:
    for role, pin in wanted.pins.items():
        if pin >= len(holders):
            remedy = "Give BCM numbers, not places on the header."
            yield Check("gpio", Level.PROBLEM, f"`{role} = {pin}`: the chip has no such line.", remedy)
        elif holders[pin] not in ("", "edge-inspect"):
            remedy = "Choose another pin, or turn that off."
            yield Check("gpio", Level.PROBLEM, f"`{role} = {pin}`: {holders[pin]} holds this pin.", remedy)


def check_permissions(
    folder: Path | None, cameras: Iterable[Path], ports: Iterable[str], *, pins: bool
) -> Iterator[Check]:
    """Root may use anything, so under sudo the owner of the station's `folder` is judged."""
    uid = folder.stat().st_uid if folder and os.geteuid() == 0 and folder.exists() else os.geteuid()
    user, groups = _account(uid)
    # The devices that this set-up needs, each with the group that should own it.
    devices = dict.fromkeys(cameras, "video")
    devices |= dict.fromkeys(sorted(Path("/dev").glob("gpiochip*")) if pins else [], "gpio")
    devices |= {Path(port): "dialout" for port in ports if Path(port).exists()}
    refused = defaultdict(list)
    for path, usual_group in devices.items():
        if _may_use(about := path.stat(), uid, groups) or (uid == os.geteuid() and os.access(path, os.R_OK | os.W_OK)):
            continue
        if about.st_gid and about.st_mode & stat.S_IWGRP:
            remedy = f"Run `sudo usermod -aG {grp.getgrgid(about.st_gid).gr_name} {user}`, and restart the machine."
        else:
            remedy = f"Give it to the group `{usual_group}` with a udev rule, as deploy/install does."
        refused[remedy].append(str(path))
    for remedy, paths in refused.items():
        yield Check("permissions", Level.PROBLEM, f"{user} may not use {', '.join(paths)}.", remedy)
    if not refused:
        yield Check("permissions", Level.OK, f"{user} may use the devices that this set-up needs.")


def _account(uid: int) -> tuple[str, list[int]]:
    try:
        user = pwd.getpwuid(uid)
    except KeyError:  # as in a container
        return str(uid), []
    return user.pw_name, [] if uid == os.geteuid() else os.getgrouplist(user.pw_name, user.pw_gid)


def _may_use(device: os.stat_result, uid: int, groups: list[int]) -> bool:
    shift = 6 if device.st_uid == uid else 3 if device.st_gid in groups else 0
    return device.st_mode >> shift & 0o6 == 0o6
