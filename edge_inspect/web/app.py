"""The page's addresses."""

import contextlib
import io
import json
import socket
from collections.abc import Iterator
from typing import Any

import msgspec
from flask import Blueprint, Flask, Response, abort, render_template, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from edge_inspect.core.commands import Command, checked_name
from edge_inspect.core.records import roll_record
from edge_inspect.detect.model import Model
from edge_inspect.errors import InspectError
from edge_inspect.fabrics.store import SUFFIX
from edge_inspect.roll.reader import LoggedRoll, RollReader
from edge_inspect.roll.report import Format
from edge_inspect.web.guard import Guard
from edge_inspect.web.live import Live, Rendering
from edge_inspect.web.reports import make_report
from edge_inspect.web.station_link import StationLink

ROLLS_AT_ONCE = 20
LARGEST_COMMAND_BYTES = 4096


def make_app(station: StationLink, guard: Guard) -> Flask:
    app = Flask(__name__)
    guard.protect(app)
    for part in _line(station), _fabrics(station), _rolls(station):
        app.register_blueprint(part, url_prefix="/api")
    app.register_error_handler(HTTPException, lambda error: _refusal(error.description, error.code))
    app.register_error_handler(InspectError, lambda error: _refusal(str(error), 422))
    app.context_processor(lambda: {"station": socket.gethostname()})
    app.add_url_rule("/", "page", lambda: render_template("page.html", has_password=guard.has_password))
    return app


def _refusal(text: str, code: int) -> ResponseReturnValue:
    if request.path == "/login" and code == 429:
        return render_template("login.html", trouble=text), code
    return {"error": text}, code


def _line(station: StationLink) -> Blueprint:
    routes, live = Blueprint("line", __name__), Live(station.links.viewfinder)

    @routes.get("/state")
    def state() -> dict[str, Any]:
        return station.state()

    @routes.get("/live/<any(heat, plain, close):view>.jpg")
    def picture(view: Rendering) -> Response:
        if not (shown := live.show(view)):
            return Response(status=204)
        return Response(shown.jpeg, headers={"X-Frame": json.dumps(shown.facts)}, mimetype="image/jpeg")

    @routes.post("/commands")
    def command() -> ResponseReturnValue:
        request.max_content_length = LARGEST_COMMAND_BYTES
        try:
            asked = msgspec.json.decode(request.get_data(), type=Command)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            abort(400, f"This is no command: {error}.")
        # Each roll numbers its defects from 1, so a page that is behind would name another defect.
        if request.args.get("roll", station.roll_id) != station.roll_id:
            abort(409, "That roll has ended.")
        return _with_status(station.ask(asked))

    @routes.get("/commands/<int:ticket>")
    def answer(ticket: int) -> ResponseReturnValue:
        return _with_status(
            station.answer(ticket) or abort(404, "The answer was lost. The station may have restarted.")
        )

    return routes


def _with_status(answer: dict[str, Any]) -> ResponseReturnValue:
    return answer, 422 if "error" in answer else 202 if "ticket" in answer else 200


def _fabrics(station: StationLink) -> Blueprint:
    routes, store = Blueprint("fabrics", __name__), station.store

    @routes.get("/fabrics")
    def names() -> list[str]:
        return store.names()

    @routes.get("/fabrics/<name>")
    def download(name: str) -> Response:
        return _attachment(store.content(name), f"{name}{SUFFIX}")

    @routes.post("/fabrics")
    def restore() -> dict[str, str]:
        file_name = request.args.get("file", "")
        try:
            model = Model.from_bytes(request.get_data())
        except InspectError as error:
            raise InspectError(f"{file_name}: {error}") from error
        # Browsers add to a download's name: denim.model.bin, denim.model (1).
        name = store.add(checked_name(file_name.rpartition(SUFFIX)[0] or file_name), model)
        return {"name": name, "text": f"Restored it as {name}. Press Use to inspect with it."}

    return routes


def _rolls(station: StationLink) -> Blueprint:
    routes = Blueprint("rolls", __name__)

    @contextlib.contextmanager
    def opened(roll_id: str) -> Iterator[tuple[RollReader, LoggedRoll]]:
        with RollReader(station.log) as reader:
            yield reader, reader.find(roll_id)

    @routes.get("/rolls")
    def newest() -> dict[str, Any]:
        with RollReader(station.log) as reader:
            rolls = reader.newest(ROLLS_AT_ONCE + 1, request.args.get("before", type=float))
        return {"rolls": [_described(roll) for roll in rolls[:ROLLS_AT_ONCE]], "more": len(rolls) > ROLLS_AT_ONCE}

    @routes.get("/rolls/<roll_id>")
    def chart(roll_id: str) -> ResponseReturnValue:
        with opened(roll_id) as (reader, roll):
            return _described(roll) | {"gaps": [(gap.start_mm, gap.end_mm) for gap in reader.gaps(roll)]}

    @routes.get("/rolls/<roll_id>/defects")
    def defects(roll_id: str) -> ResponseReturnValue:
        with opened(roll_id) as (reader, roll):
            return _unless_unchanged(Response(reader.defects_as_json(roll), mimetype="application/json"))

    @routes.get("/rolls/<roll_id>/defects/<int(max=999999999):number>.jpg")
    def picture(roll_id: str, number: int) -> ResponseReturnValue:
        with opened(roll_id) as (reader, roll):
            jpeg = reader.picture(roll, number) or abort(404, "There is no picture of this defect.")
        return _unless_unchanged(Response(jpeg, mimetype="image/jpeg"))

    @routes.get("/rolls/<roll_id>/report.<any(html, csv, json):form>")
    def report(roll_id: str, form: Format) -> Response:
        with opened(roll_id) as (_, roll):
            name = f"roll-{roll.number}.{form}"
        return _attachment(make_report(station.log, roll.roll.id, station.grading, form), name)

    return routes


def _described(logged: LoggedRoll) -> dict[str, Any]:
    """Its lengths are in millimetres, or in pixels if it has no scale."""
    roll = logged.roll
    lengths = {"start": roll.start_mm, "end": roll.end_mm, "width": roll.width_mm}
    return {**roll_record(roll), **lengths, "number": logged.number, "began": str(logged.began)}


def _unless_unchanged(response: Response) -> ResponseReturnValue:
    response.add_etag()
    return response.make_conditional(request)


def _attachment(content: bytes, name: str) -> Response:
    return send_file(io.BytesIO(content), as_attachment=True, download_name=name)
