"""A GigE Vision or USB3 Vision camera that the user has named. None is searched for."""

from collections.abc import Iterator
from pathlib import Path

from edge_inspect.doctor.check import Check, Level
from edge_inspect.doctor.devices import check_cameras
from edge_inspect.errors import InspectError
from edge_inspect.sources import aravis

USB_DEVICES = Path("/sys/bus/usb/devices")
LARGEST_RECEIVE_BUFFER = Path("/proc/sys/net/core/rmem_max")
MIN_RECEIVE_BYTES = 4 << 20
_USB3_VISION = "icEFisc05"  # an interface's class and subclass, as a modalias has them


def check_industrial(address: str, *, held: bool) -> Iterator[Check]:
    """Nothing for another kind of source. A camera that a running station has `held` is left alone."""
    if not address.startswith(aravis.SCHEME):
        return
    if held:
        yield Check("camera", Level.OK, f"{address}: the running station looks after it.")
    else:
        try:
            yield from check_cameras([aravis.describe(address)], needed=True, held=False)
        except InspectError as error:
            yield Check("camera", Level.PROBLEM, str(error))
    largest = int(LARGEST_RECEIVE_BUFFER.read_text()) if LARGEST_RECEIVE_BUFFER.exists() else MIN_RECEIVE_BYTES
    if largest < MIN_RECEIVE_BYTES and not usb3_vision_devices():
        found = f"Linux buffers only {largest // 1024} kB, so a GigE camera may lose packets."
        remedy = "On a station, run the installer again. Elsewhere, run `sudo sysctl net.core.rmem_max=16777216`."
        yield Check("network", Level.NOTE, found, remedy)


def usb3_vision_devices() -> list[Path]:
    interfaces = [path.parent for path in USB_DEVICES.glob("*:*/modalias") if _USB3_VISION in path.read_text()]
    cameras = {interface.resolve().parent for interface in interfaces}
    numbers = [[int((camera / name).read_text()) for name in ("busnum", "devnum")] for camera in cameras]
    nodes = [Path(f"/dev/bus/usb/{bus:03}/{device:03}") for bus, device in sorted(numbers)]
    return [node for node in nodes if node.exists()]
