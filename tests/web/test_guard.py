import contextlib
import socket
import subprocess
import sys

import pytest
from running import running, until
from stations import PASSWORD, Client, free_port, station
from support import command

from edge_inspect.errors import InspectError
from edge_inspect.settings import load_settings
from edge_inspect.web.guard import MAX_GUESSES
from edge_inspect.web.settings import WebSettings
from edge_inspect.web.uploads import LARGEST_LOGIN_BYTES

NEW_ROLL = '{"type": "NewRoll", "name": "forged"}'


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with station(tmp_path_factory.mktemp("mill"), f'password = "{PASSWORD}"\nhosts = ["Loom7.example.org"]') as mill:
        mill.machine.speed_px = 0
        yield mill.port


def test_nothing_is_read_or_done_without_the_password(port):
    for path in "/", "/api/state", "/api/live/plain.jpg", "/api/fabrics", "/api/rolls", "/api/rolls/1/report.csv":
        assert Client(port).fetch(path).status == 401
        assert Client(port).fetch(path, Cookie=f"edge-inspect-{port}=é").status == 401
        until(lambda path=path: Client(port, PASSWORD).fetch(path).status == 200)
    assert Client(port).fetch("/api/commands", NEW_ROLL).status == 401


@pytest.mark.parametrize("path", ["/api/fabrics?file=a.model", "/login", "/"])
@pytest.mark.parametrize("length", [{"Content_Length": str(60 << 20)}, {"Transfer_Encoding": "chunked"}])
def test_an_upload_is_refused_before_it_is_sent(port, path, length):
    answer = Client(port).fetch(path, b"", **length)  # the body never comes
    assert (answer.status, answer.headers["Connection"]) == (401, "close")


def test_an_upload_with_the_password_is_read_whole(port, print_model):
    content = print_model.to_bytes()
    assert len(content) > LARGEST_LOGIN_BYTES
    for body in content, iter([content]):
        assert Client(port, PASSWORD).fetch("/api/fabrics?file=a.model", body).status == 200


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:1", "loom7.example.org.", f"{socket.gethostname()}:80"])
def test_own_names_are_served(port, host):
    assert Client(port, PASSWORD).fetch("/api/state", Host=host).status == 200


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.other.example", "a@localhost", "localhost/x", "[", "203.0.113.9"]
)
def test_other_names_are_refused(port, host):
    for path in "/", "/login", "/api/state":
        assert Client(port, PASSWORD).fetch(path, Host=host).status in (400, 403)  # waitress refuses a malformed one


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
        {"X_Edge_Inspect": None},
    ],
)
def test_another_site_cannot_press_a_button(port, headers):
    client = Client(port, PASSWORD)
    assert client.fetch("/api/commands", NEW_ROLL, **headers).status == 403
    assert client.get("/api/state")["roll"] != "forged"


def test_another_site_can_link_to_the_page_but_not_embed_it(port):
    client = Client(port, PASSWORD)
    assert client.fetch("/", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document").status == 200
    assert client.fetch("/api/live/plain.jpg", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="image").status == 403
    headers = client.fetch("/api/live/plain.jpg").headers
    assert headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]


def test_guessing_is_slowed(tmp_path):
    with station(tmp_path, f'password = "{PASSWORD}"') as mill:
        statuses = [Client(mill.port).fetch("/login", "").status for _ in range(MAX_GUESSES)]
        assert statuses == [401] * MAX_GUESSES
        assert Client(mill.port, PASSWORD).fetch("/api/state").status == 429


@pytest.mark.parametrize("listen", ["0.0.0.0:8080", "[::]:8080"])
def test_an_open_address_needs_a_password(model_path, listen):
    for arguments in ("run", model_path, "simulated:woven"), ("demo",):
        done = command(*arguments, "--web", listen)
        assert done.returncode == 2 and "needs a password" in done.stderr


@pytest.mark.parametrize("content", [b"s3cret", b"s3cret\r\n", b"\xef\xbb\xbfs3cret \n\n"])
def test_a_password_file_as_editors_save_it(tmp_path, content):
    (tmp_path / "password").write_bytes(content)
    (tmp_path / "mill.toml").write_text('[web]\npassword_file = "password"')
    assert load_settings(tmp_path / "mill.toml").web.read_password() == "s3cret"


@pytest.mark.parametrize("content", [b"", b"\n", b"one\ntwo", "s3cret".encode("utf-16"), b"x" * 5000])
def test_a_file_without_one_password_is_refused(tmp_path, content):
    (tmp_path / "password").write_bytes(content)
    with pytest.raises(InspectError, match="password"):
        WebSettings(password_file=str(tmp_path / "password")).check()


@pytest.mark.parametrize(
    "keys",
    ['listen = "loom"', "listen = 70000", 'password = ""', 'password = "a"\npassword_file = "b"', 'hosts = ["a:80"]'],
)
def test_wrong_settings_name_their_table(tmp_path, keys):
    (tmp_path / "mill.toml").write_text(f"[web]\n{keys}")
    with pytest.raises(InspectError, match=r"\[web\]"):
        load_settings(tmp_path / "mill.toml")


def test_a_taken_port_ends_a_run_but_not_a_station(model_path, tmp_path):
    with contextlib.ExitStack() as stack:
        taken = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        port = taken.getsockname()[1]
        done = command("run", model_path, "simulated:woven", "--web", port)
        assert done.returncode == 2 and "cannot listen" in done.stderr
        mill = stack.enter_context(station(tmp_path, port=port))
        until(lambda: "page" in mill.loop.status.notices)
        taken.close()
        until(lambda: "page" not in mill.loop.status.notices)
        assert Client(port).fetch("/").status == 200


def test_run_serves_the_page_and_its_roll_without_a_log(model_path):
    client = Client(free_port())
    with running(model_path, "simulated:woven?defects=1", "--web", client.port) as process:
        process.expect(event="defect")
        until(lambda: len(defects := client.get("/api/rolls/1/defects")) > 0 and "error" not in defects)
        assert client.get("/api/state")["passing"]
        process.terminate()
        assert process.wait() == 0


def test_only_the_page_needs_the_extra(model_path):
    def without_the_extra(*arguments):
        program = (
            "import sys; sys.modules.update(flask=None, waitress=None, werkzeug=None); import edge_inspect.__main__"
        )
        return subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)

    run = "run", model_path, "simulated:woven?frames=2"
    assert without_the_extra("--help").returncode == without_the_extra(*run).returncode == 0
    for arguments in run, ("demo",):
        done = without_the_extra(*arguments, "--web", "8080")
        assert done.returncode == 2 and "pip install '.[web]'" in done.stderr
