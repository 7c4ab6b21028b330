import contextlib
import os
import re
import select
import signal
import socket
import sqlite3
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import trustme
from mill import INSPECTING, ROLL, Mosquitto, alarm, program
from running import running, until
from support import ROOT, camera, command, json_lines, write_video

from edge_inspect import InspectError
from edge_inspect.core.notices import Notices
from edge_inspect.core.status import State, Status
from edge_inspect.outputs.mqtt import publisher, session
from edge_inspect.outputs.mqtt.connection import Connection, _tls
from edge_inspect.outputs.mqtt.messages import Message
from edge_inspect.outputs.mqtt.publisher import Mqtt
from edge_inspect.outputs.mqtt.settings import MqttSettings
from edge_inspect.roll.grading import Grading
from edge_inspect.roll.log import Log
from edge_inspect.roll.log_file import LogFile
from edge_inspect.roll.outbox import SETTLE_S, Outbox
from edge_inspect.roll.reader import RollReader
from edge_inspect.settings import load_settings
from edge_inspect.simulation.cloth import Flaw
from edge_inspect.simulation.nuisances import RidingLint, spoilt

MANUAL = (ROOT / "docs/mqtt.md").read_text()
SECRET = "p@ss/w#rd"


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as mosquitto:
        yield mosquitto


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    monkeypatch.setattr(publisher, "RETRY_S", (0.05, 0.1))
    monkeypatch.setattr(session, "READERS_RETURN_S", 1e6)
    monkeypatch.setattr("edge_inspect.core.status.EXPIRY_S", 1e6)


class Station(contextlib.AbstractContextManager):
    def __init__(self, path, url, **keys):
        self.notices = Notices()
        self._log = Log(LogFile(path), self.notices)
        self._mqtt = Mqtt(MqttSettings(url, **{"station": "loom", **keys}), self._log, self.notices, Grading())
        self.send(ROLL, INSPECTING)

    def send(self, *events):
        for event in events:
            self._log.send(event)
            self._mqtt.send(event)

    def notice(self, words):
        return until(lambda: words in (notice := self.notices.get("mqtt", "")) and notice)

    def __exit__(self, *exception):
        self.send(Status(State.ENDED))
        self._mqtt.close(time.monotonic() + 60)


def numbers(heard):
    """Without the repeats."""
    return [defect["number"] for defect in {defect["id"]: defect for defect in heard("/defect")}.values()]


def states(heard):
    return [message["state"] for message in heard("/state")]


@pytest.fixture
def video(tmp_path):
    view = camera(*(Flaw.at("hole", 100, y) for y in (400, 800, 1300)))
    return write_video(tmp_path / "roll.avi", [view.picture(40 * i) for i in range(30)])


def test_a_url_is_enough_and_nothing_is_kept(broker, model_path, video, tmp_path):
    heard, scratch = broker.start().reader(), tmp_path / "scratch"
    scratch.mkdir()
    options = {"cwd": scratch, "env": os.environ | {"TMPDIR": str(scratch)}}
    done = command("run", model_path, video, "--mqtt", broker.url, "--json", **options)
    found = [event["number"] for event in json_lines(done.stdout) if event["event"] == "defect"]
    assert (done.returncode, done.stderr, found) == (0, "", [1, 2, 3])
    until(lambda: heard("/roll") and "ended" in states(heard))
    assert [defect["number"] for defect in heard(f"edge-inspect/{socket.gethostname()}/defect")] == found
    assert [path for path in scratch.rglob("*") if path.is_file()] == []
    late = broker.reader()
    assert until(lambda: states(late)) == ["ended"]


def test_a_defect_that_is_withdrawn_says_so_everywhere(broker, model_path, tmp_path):
    view, lint = camera(Flaw.at("hole", 99, 700)), RidingLint(np.random.default_rng(0), (150, 280), 17)
    frames = spoilt(((view.picture(12 * i), 12 * i) for i in range(60)), {0: lint})
    heard, log, video = broker.start().reader(), tmp_path / "log", write_video(tmp_path / "roll.avi", list(frames))
    done = command("run", model_path, video, "--mqtt", broker.url, "--log", log)
    assert "withdrawn: defect 1." in done.stdout and "reset" not in done.stdout.splitlines()
    until(lambda: heard("/roll"))
    last = {message["defect_id"]: message for message in heard("/revision")}
    grades = [(last[it["id"]]["graded"], last[it["id"]]["withdrawn"]) for it in heard("/defect")]
    assert grades == [(False, True), (True, False)]
    assert [message["sequence"] for message in heard("/defect") + heard("/roll")] == [1, 2, 3]
    assert [message["sequence"] for message in heard("/revision")] == list(range(1, len(heard("/revision")) + 1))
    for suffix, words in ("html", "Withdrawn: later"), ("csv", ",withdrawn"), ("json", '"withdrawn": true'):
        command("report", log, "-o", report := tmp_path / f"report.{suffix}")
        assert report.read_text().count(words) == 1


def test_neither_library_is_loaded_unless_it_is_asked_for(model_path, video):
    loaded = command("run", model_path, video, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert ("mqtt.settings" in loaded, "paho" in loaded, "pymodbus" in loaded) == (True, False, False)


def test_no_defect_is_lost_when_the_broker_and_then_the_station_are_killed(broker, model_path, tmp_path):
    lasting = "allow_anonymous true", "persistence true", f"persistence_location {tmp_path}/", "autosave_interval 1"
    heard, log = broker.start(*lasting).reader("-c"), tmp_path / "rolls.db"
    until((tmp_path / "mosquitto.db").exists)
    broker.process.send_signal(signal.SIGUSR1)
    until(lambda: b"reader0" in (tmp_path / "mosquitto.db").read_bytes())
    with running(model_path, "simulated:woven?defects=1", "--log", log, "--mqtt", broker.url) as run:
        until(lambda: numbers(heard))
        broker.kill()
        run.expect(notices=lambda notices: "mqtt" in notices)
        unsent = run.expect(event="defect")["number"]
        broker.start(*lasting)
        until(lambda: unsent in numbers(heard) and "inspecting" in states(heard)[-1:])
    until(lambda: states(heard)[-1] == "offline")
    with Station(log, broker.url), RollReader(log) as reader:
        logged = [entry.id for entry in reader.journal(limit=10_000) if entry.defect and not entry.revised]
    until(lambda: list(dict.fromkeys(defect["id"] for defect in heard("/defect"))) == logged)


def test_a_backlog_waits_for_a_reader_who_comes_back_later_than_the_station(broker, tmp_path):
    with Station(tmp_path / "log", broker.start().url) as station:
        station.send(alarm(1))
        until(lambda: "loom/defect" in broker.log())  # accepted, and lost with the broker
        broker.kill()
        station.send(*map(alarm, range(2, 100)))
        station.notice("cannot be reached")
        broker.start()
        until(lambda: "loom/defect" in broker.log())
        heard = broker.reader()
        until(lambda: 99 in numbers(heard))
        assert (numbers(heard), station.notices) == (list(range(1, 100)), Notices())


def test_events_wait_in_the_log_across_a_restart_and_go_only_once(broker, tmp_path, caplog):
    with Station(tmp_path / "log", broker.start().url) as station:
        broker.kill()
        station.send(*map(alarm, range(1, 51)))
    assert "wait in the roll log" in caplog.text
    heard = broker.start().reader()
    for events in [alarm(51)], [alarm(52), replace(ROLL, ended=True)]:
        with Station(tmp_path / "log", broker.url) as station:
            station.send(*events)
    (roll,) = until(lambda: heard("/roll"))
    assert [defect["id"] for defect in heard("/defect")] == [f"r-{number}" for number in range(1, 53)]
    assert (roll["id"], roll["defects"], roll["length"], roll["grade"]["verdict"]) == ("r", 52, 50_000, "fail")
    assert heard("/defect")[0].items() >= {"along_mm": 500, "width_mm": 40, "kind": "weft", "roll": "A 17"}.items()
    assert [key for key in {*roll, *heard("/defect")[0], *heard("/state")[0]} if f"`{key}`" not in MANUAL] == []


def test_a_hung_loop_is_not_healthy(broker, tmp_path, monkeypatch):
    heard = broker.start().reader()
    with Station(tmp_path / "log", broker.url):
        until(lambda: "inspecting" in states(heard))
        monkeypatch.setattr("edge_inspect.core.status.EXPIRY_S", 0)
        until(lambda: "silent" in states(heard))
        assert not heard("/state")[-1]["healthy"]


def test_a_running_stations_state_is_retained_but_expires(broker, tmp_path):
    with Station(tmp_path / "log", broker.start().url):
        until(lambda: "Sending PUBACK" in broker.log())
        late = broker.reader("-V", 5, "-F", '%t {"retained": %r, "life_s": %E}')
        first = until(lambda: late("/state"))[0]
    assert first["retained"] == 1
    assert 0 < first["life_s"] <= 30


def test_a_frozen_broker_holds_up_neither_the_loop_nor_the_end(broker, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(publisher, "LINGER_S", 0.2)
    mqtt = Mqtt(MqttSettings(broker.start().url), None, Notices(), Grading())
    until(lambda: "/state" in broker.log())
    broker.process.send_signal(signal.SIGSTOP)
    for event in ROLL, *map(alarm, range(1, 500)):
        mqtt.send(event)
    until(lambda: mqtt._logged)
    mqtt.close(time.monotonic())
    assert "are lost: use --log" in caplog.text


def test_two_stations_of_one_name_are_told(broker, tmp_path):
    with Station(tmp_path / "a", broker.start().url) as first:
        until(lambda: "SUBACK" in broker.log())
        with Station(tmp_path / "b", broker.url):
            first.notice("also called loom")


def passwords(folder):
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", folder / "users", "loom", SECRET], check=True)
    return f"password_file {folder}/users"


def test_a_message_that_the_broker_refuses_is_kept(broker, tmp_path):
    (tmp_path / "acl").write_text("topic edge-inspect/loom/state\n")
    broker.start("allow_anonymous true", f"acl_file {tmp_path}/acl")
    with Station(tmp_path / "log", broker.url) as station:
        station.send(alarm(1))
        station.notice("refuses edge-inspect/loom/defect")
    broker.kill()
    heard = broker.start().reader()
    with Station(tmp_path / "log", broker.url):
        assert until(lambda: numbers(heard)) == [1]


def test_a_password_works_and_is_never_shown(broker, tmp_path, caplog):
    heard = broker.start(passwords(tmp_path)).reader("-u", "loom", "-P", SECRET)
    with Station(tmp_path / "log", broker.url.replace("//", "//loom:hunter2@")) as station:
        station.send(alarm(1))
        notice = station.notice("Check the user and the password")
    assert "hunter2" not in notice + caplog.text
    with Station(tmp_path / "log", broker.url.replace("//", "//loom:p%40ss%2Fw%23rd@")):
        assert until(lambda: numbers(heard)) == [1]
    with Station(tmp_path / "log", broker.url, username="loom", password=SECRET) as station:
        station.send(alarm(2))
        until(lambda: numbers(heard) == [1, 2])


def tls_broker(broker, name, *lines):
    authority, folder = trustme.CA(), broker.folder
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for file, owner in ("broker.pem", name), ("loom.pem", "loom"):
        authority.issue_cert(owner).private_key_and_cert_chain_pem.write_to_path(folder / file)
    files = f"cafile {folder}/ca.pem", f"certfile {folder}/broker.pem", f"keyfile {folder}/broker.pem"
    return broker.start(*files, *lines).url.replace("mqtt:", "mqtts:")


def test_tls_with_a_password_and_a_certificate_from_a_settings_file(broker, tmp_path):
    url = tls_broker(broker, "127.0.0.1", passwords(tmp_path), "require_certificate true")
    files = "--cafile", tmp_path / "ca.pem", "--cert", tmp_path / "loom.pem", "--key", tmp_path / "loom.pem"
    heard = broker.reader("-u", "loom", "-P", SECRET, *files)
    (tmp_path / "password").write_text(f"{SECRET}\n", "utf-8-sig", newline="\r\n")
    keys = "username = 'loom'\npassword_file = 'password'\nca_file = 'ca.pem'\ncert_file = 'loom.pem'"
    (tmp_path / "s.toml").write_text(f"[mqtt]\nurl = '{url}'\n{keys}")
    mqtt = Mqtt(load_settings(tmp_path / "s.toml").mqtt, None, Notices(), Grading())
    for event in ROLL, *map(alarm, range(1, 101)):
        mqtt.send(event)
    mqtt.close(time.monotonic() + 60)
    until(lambda: numbers(heard) == list(range(1, 101)))


@pytest.mark.parametrize(
    ("name", "ca_file", "words"),
    [("127.0.0.1", None, "not trusted"), ("other.test", "ca.pem", "mismatch"), ("127.0.0.1", "none.pem", "none.pem")],
)
def test_a_broker_that_cannot_be_verified_is_told_nothing(name, ca_file, words, broker, tmp_path):
    url = tls_broker(broker, name, "allow_anonymous true")
    with Station(tmp_path / "log", url, ca_file=ca_file and str(tmp_path / ca_file)) as station:
        station.notice(words)
    assert "New client" not in broker.log()


def test_the_outbox_repeats_what_is_unsettled_and_counts_what_the_cap_dropped(tmp_path):
    log = Log(LogFile(tmp_path / "log"), Notices())
    for event in ROLL, *map(alarm, range(1, 7)):
        log.send(event)
    log.close(time.monotonic() + 60)
    outbox = Outbox(log.file.path)
    for second, entry in enumerate(outbox.waiting(3)):
        outbox.accept(entry, second)
    outbox.settle(SETTLE_S + 1)
    assert [it.waiting(1)[0].id for it in (outbox, Outbox(log.file.path))] == ["r-4", "r-3"]
    with sqlite3.connect(log.file.path) as database:
        database.execute("DELETE FROM journal WHERE sequence < 6")
    outbox.accept(outbox.waiting(1)[0], 0)
    assert outbox.lost == 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("url = 'broker:1883'", "mqtt://HOST:PORT"),
        ("url = 'mqtt://loom:hunter2'", "mqtt://HOST:PORT"),
        ("url = 'mqtt://loom:12#hunter2@broker'", "percent-encoded"),
        ("url = 'mqtt://broker'\nca_file = 'ca.pem'", "mqtts://"),
        ("url = 'mqtt://broker'\nstation = 'hall/+'", "letters, digits"),
        ("url = 'mqtt://broker'\npassword = 'hunter2'", "needs `username`"),
        ("url = 'mqtt://loom:hunter2@broker'\npassword_file = 'secret'", "not both"),
    ],
)
def test_a_mistake_is_named_without_the_password(keys, message, tmp_path):
    (tmp_path / "s.toml").write_text(f"[mqtt]\n{keys}")
    with pytest.raises(InspectError, match=re.escape(message)) as caught:
        load_settings(tmp_path / "s.toml")
    assert "hunter2" not in str(caught.value)


def test_no_more_messages_are_in_flight_than_the_broker_allows():
    """Mosquitto would forgive it, so this broker is a stand-in. It answers only when the station falls silent."""
    in_flight = []

    def serve(listener):
        with listener.accept()[0] as link, link.makefile("rb", 0) as packets:
            waiting = []
            while True:
                if waiting and not select.select([link], [], [], 0.1)[0]:
                    in_flight.append(len(waiting))
                    link.sendall(b"".join(b"\x40\x02" + waiting.pop(0) for _ in range(len(waiting))))
                    continue
                kind, length = packets.read(1)[0] >> 4, packets.read(1)[0]
                body = packets.read(length)
                if kind == 1:
                    link.sendall(b"\x20\x06\x00\x00\x03\x21\x00\x03")  # CONNACK, with Receive Maximum 3
                elif kind == 3:
                    waiting.append(body[2 + body[1] :][:2])
                elif kind == 14:
                    return

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        served, url = pool.submit(serve, listener), f"mqtt://127.0.0.1:{listener.getsockname()[1]}"
        connection = Connection(MqttSettings(url), "id", Message("will", ""), print)
        assert len(connection.publish([Message("t", "x")] * 10)) == 10
        connection.close(as_planned=True)
        served.result()
    assert (max(in_flight), sum(in_flight)) == (3, 10)


def test_a_mills_own_authority_is_not_held_to_strict_rules(tmp_path, monkeypatch):
    def as_python_3_13(**options):
        context = create(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    create = ssl.create_default_context
    monkeypatch.setattr(ssl, "create_default_context", as_python_3_13)
    trustme.CA().cert_pem.write_to_path(tmp_path / "ca.pem")
    own, public = (_tls(MqttSettings("mqtts://b", ca_file=file)) for file in (str(tmp_path / "ca.pem"), None))
    assert [bool(it.verify_flags & ssl.VERIFY_X509_STRICT) for it in (own, public)] == [False, True]
    assert (own.verify_mode, own.check_hostname) == (ssl.CERT_REQUIRED, True)
