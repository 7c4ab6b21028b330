"""The table [web]. It stands apart so that reading the settings imports nothing of the web server."""

import importlib.util
import ipaddress
import re
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from edge_inspect.core.section import Section
from edge_inspect.errors import InspectError

LOOPBACK = "127.0.0.1"
LONGEST_PASSWORD = 1024

_LISTEN = re.compile(r"(?:(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<host>[a-z0-9._-]+)):)?(?P<port>[0-9]{1,5})")
_HOST = re.compile(r"[a-z0-9._-]+|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*", re.IGNORECASE)


class WebSettings(Section):
    listen: str | int = f"{LOOPBACK}:8080"
    password: Annotated[str, Meta(max_length=LONGEST_PASSWORD)] | None = None
    password_file: Annotated[str, Meta(min_length=1, pattern=r"^[^\x00]*$")] | None = None
    hosts: tuple[str, ...] = ()
    """Host names that are allowed beyond the machine's own names and addresses."""

    def __post_init__(self) -> None:
        self.address  # noqa: B018  (it raises)
        if self.password is not None and self.password_file:
            raise ValueError("give `password` or `password_file`, not both")
        if self.password is not None and not self.password.strip():
            raise ValueError("`password` is empty")
        for host in self.hosts:
            if not _HOST.fullmatch(host):
                raise ValueError(f"`hosts` takes bare names such as loom7.example.org, with no port, not {host!r}")

    @property
    def address(self) -> tuple[str, int]:
        found = _LISTEN.fullmatch(str(self.listen).strip().lower())
        if not found or int(found["port"]) > 65535:
            raise ValueError(
                f"the page listens on PORT or HOST:PORT, such as 8080 or 0.0.0.0:8080, not {self.listen!r}"
            )
        host = found["ipv6"] or found["host"] or LOOPBACK
        return LOOPBACK if host == "localhost" else host, int(found["port"])

    def check(self) -> None:
        """Refuse a page that cannot be served, or not safely."""
        if not all(map(importlib.util.find_spec, ("flask", "waitress"))):
            raise InspectError("the page needs the extra `web`. In the project's folder, run: pip install '.[web]'")
        if not self.read_password() and not is_loopback(self.address[0]):
            raise InspectError(
                f"on {self.listen}, other machines could use the page, so it needs a password. Give --password-file, "
                "or `password` or `password_file` in [web]; or give only a port, to serve this machine alone."
            )

    def read_password(self) -> str | None:
        if not self.password_file:
            return self.password and self.password.strip()
        try:
            with Path(self.password_file).open(encoding="utf-8-sig") as file:
                password = file.read(2 * LONGEST_PASSWORD).strip()
        except OSError as error:
            raise InspectError(f"{self.password_file}: cannot read the password ({error.strerror}).") from error
        except UnicodeDecodeError as error:
            raise InspectError(f"{self.password_file}: the file is not UTF-8 text. Save it again as UTF-8.") from error
        if not 0 < len(password) <= LONGEST_PASSWORD or re.search(r"[\x00-\x1f]", password):
            raise InspectError(f"{self.password_file}: it must hold the password, as one line of UTF-8 text.")
        return password


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
