"""Refusing an upload by its headers. waitress would store all of it, from anyone, before the page saw the request."""

from flask import Flask
from waitress.adjustments import Adjustments
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser

from edge_inspect.web.guard import Guard

LARGEST_LOGIN_BYTES = 16 << 10


def guarded_channel(app: Flask, guard: Guard) -> type[HTTPChannel]:
    """A refused request goes on without its body, so that the guard gives its usual answer."""

    class Parser(HTTPRequestParser):
        path: str

        def __init__(self, adjustments: Adjustments, address: str) -> None:
            super().__init__(adjustments)
            self._address = address

        def parse_header(self, header_plus: bytes) -> None:
            super().parse_header(header_plus)
            if (self.chunked or self.content_length > LARGEST_LOGIN_BYTES) and not self._may_upload():
                self.body_rcv, self.chunked, self.content_length, self.connection_close = None, False, 0, True
                self.headers = {**self.headers, "CONTENT_LENGTH": "0", "CONNECTION": "close"}

        def _may_upload(self) -> bool:
            environ: dict[str, object] = {f"HTTP_{name}": value for name, value in self.headers.items()}
            environ |= {"REQUEST_METHOD": self.command, "PATH_INFO": self.path, "REMOTE_ADDR": self._address}
            with app.request_context({"wsgi.url_scheme": "http", "SERVER_NAME": "", "SERVER_PORT": "0", **environ}):
                return guard.may_upload()

    class Channel(HTTPChannel):
        def parser_class(self, adjustments: Adjustments) -> Parser:  # type: ignore[override]
            return Parser(adjustments, self.addr[0])

    return Channel
