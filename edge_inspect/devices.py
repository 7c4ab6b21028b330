"""Device names that survive unplugging."""

from pathlib import Path


def lasting_name(device: str, links: Path) -> str:
    """The link in a folder such as /dev/serial/by-id that leads to a device, or else the name as given."""
    if not device.startswith("/dev/") or Path(device).is_symlink():
        return device
    return next((str(link) for link in sorted(links.glob("*")) if link.resolve() == Path(device)), device)
