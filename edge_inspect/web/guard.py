"""Who may use the page: known Host names, no other site, and the password."""

import hashlib
import hmac
import ipaddress
import socket
import threading
import time
from collections import deque
from urllib.parse import urlsplit

from flask import Flask, Response, abort, make_response, redirect, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from edge_inspect.web.settings import WebSettings

OWN_HEADER = "X-Edge-Inspect"  # another site can send it only with a leave that is never given
MAX_GUESSES, GUESSING_S = 10, 60
LOGIN_S = 365 * 86400

_OPEN_ENDPOINTS = "static", "login"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache, private",
}


class Guard:
    def __init__(self, settings: WebSettings) -> None:
        host, port = settings.address
        self._hosts = {name.lower().removesuffix(".") for name in (*settings.hosts, host, "localhost")}
        self._password = (settings.read_password() or "").encode()
        # It is the same after a restart, so nobody logs in again after a power cut. A new password ends it.
        salt = b"edge-inspect page"
        self._token = hashlib.pbkdf2_hmac("sha256", self._password, salt, 50_000).hex() if self._password else ""
        self._cookie = f"edge-inspect-{port}"  # a host's ports share their cookies
        self._wrong: deque[tuple[float, str | None]] = deque(maxlen=100 * MAX_GUESSES)
        self._guessing = threading.Lock()

    @property
    def has_password(self) -> bool:
        return bool(self._password)

    def protect(self, app: Flask) -> None:
        app.before_request(self._check)
        app.after_request(_with_headers)
        app.add_url_rule("/login", "login", self._log_in, methods=["GET", "POST"])
        app.add_url_rule("/logout", "logout", self._log_out, methods=["POST"])

    def may_upload(self) -> bool:
        """Whether the request's headers pass every check. What is open to all takes no upload."""
        try:
            return request.endpoint not in _OPEN_ENDPOINTS and self._check() is None
        except HTTPException:
            return False

    def _check(self) -> ResponseReturnValue | None:
        if not self._knows(request.headers.get("Host", "")):
            abort(403, "The station does not know this name. Use its address, or add the name to `hosts` in [web].")
        if _from_another_site():
            abort(403, "Another site may not use the station's page.")
        if request.endpoint in _OPEN_ENDPOINTS:
            return None
        if request.method not in ("GET", "HEAD") and OWN_HEADER not in request.headers:
            abort(403, f"A request that changes anything needs the header {OWN_HEADER}.")
        if not self._password or hmac.compare_digest(
            request.cookies.get(self._cookie, "").encode(), self._token.encode()
        ):
            return None
        if request.authorization and self._is_password(request.authorization.password or ""):
            return None
        if request.path == "/":
            return render_template("login.html"), 401
        return {"error": "Give the station's password."}, 401

    def _knows(self, header: str) -> bool:
        try:
            parts = urlsplit(f"//{header}")
        except ValueError:
            return False
        host, own = (parts.hostname or "").removesuffix("."), socket.gethostname().lower()
        names = self._hosts | {own, f"{own.partition('.')[0]}.local"}
        return parts.netloc == header and "@" not in header and (host in names or _is_own_address(host))

    def _is_password(self, guess: str) -> bool:
        with self._guessing:
            since_s = time.monotonic() - GUESSING_S
            if sum(at_s > since_s and who == request.remote_addr for at_s, who in self._wrong) >= MAX_GUESSES:
                abort(429, "Too many wrong passwords. Wait a minute.")
            if not (right := hmac.compare_digest(guess.strip().encode(errors="replace"), self._password)):
                self._wrong.append((time.monotonic(), request.remote_addr))
            return right

    def _log_in(self) -> ResponseReturnValue:
        response = redirect("/", 303)
        if request.method == "POST" and self._password:
            if not self._is_password(request.form.get("password", "")):
                return render_template("login.html", trouble="That is not the password."), 401
            response.set_cookie(self._cookie, self._token, LOGIN_S, httponly=True, samesite="Lax")
        return response

    def _log_out(self) -> Response:
        response = make_response({})
        response.delete_cookie(self._cookie)
        return response


def _from_another_site() -> bool:
    """A link to the page itself may be followed. Over plain HTTP, browsers send Sec-Fetch only to loopback."""
    if (origin := request.headers.get("Origin")) and origin.partition("://")[2].lower() != request.headers[
        "Host"
    ].lower():
        return True
    followed = request.path == "/" and request.headers.get("Sec-Fetch-Dest") == "document"
    return request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin") and not followed


def _is_own_address(host: str) -> bool:
    """Only an address of this machine can be bound. It is asked each time, since DHCP can change it."""
    try:
        family = socket.AF_INET6 if ipaddress.ip_address(host).version == 6 else socket.AF_INET
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.bind((host, 0))
    except (ValueError, OSError):
        return False
    return True


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response
