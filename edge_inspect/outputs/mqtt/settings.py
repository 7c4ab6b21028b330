"""The table [mqtt]. No message here repeats the URL, which can hold a password."""

import contextlib
import re
import socket
from typing import Annotated, NamedTuple
from urllib.parse import unquote, urlsplit

from msgspec import Meta

from edge_inspect.core.section import Section

PORTS = {"mqtt": 1883, "mqtts": 8883}
FILES = ("password_file", "ca_file", "cert_file", "key_file")

_Text = Annotated[str, Meta(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")]


class Broker(NamedTuple):
    host: str
    port: int
    tls: bool

    def __str__(self) -> str:
        return f"{self.host} port {self.port}"


class MqttSettings(Section):
    url: _Text
    station: str | None = None
    username: _Text | None = None
    password: _Text | None = None
    password_file: _Text | None = None
    ca_file: _Text | None = None
    cert_file: _Text | None = None
    key_file: _Text | None = None

    def __post_init__(self) -> None:
        if not self.broker.tls and (self.ca_file or self.cert_file):
            raise ValueError("certificates need a URL that begins with mqtts://")
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs `cert_file`")
        user, password = self.login
        if (password or self.password_file) and not user:
            raise ValueError("a password needs `username`")
        if password and self.password_file:
            raise ValueError("give a password or `password_file`, not both")
        if not re.fullmatch(r"[\w.-]{1,64}", self.name):
            raise ValueError("a station's name is 1 to 64 letters, digits, dots, dashes or underscores, as loom-17")

    @property
    def name(self) -> str:
        return socket.gethostname() if self.station is None else self.station

    @property
    def broker(self) -> Broker:
        with contextlib.suppress(ValueError):
            url = urlsplit(self.url.strip())
            if url.scheme in PORTS and url.hostname and not (url.path.strip("/") or url.query or url.fragment):
                return Broker(url.hostname, url.port or PORTS[url.scheme], tls=url.scheme == "mqtts")
        raise ValueError("give the broker as mqtt://HOST:PORT or mqtts://HOST:PORT, with any password percent-encoded")

    @property
    def login(self) -> tuple[str | None, str | None]:
        """The user, and the password unless it is in a file. The URL's come first."""
        url = urlsplit(self.url.strip())
        return unquote(url.username or "") or self.username, unquote(url.password or "") or self.password
