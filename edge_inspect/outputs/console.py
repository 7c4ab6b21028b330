"""Events on standard output, for people or as JSON."""

import dataclasses
import json

from edge_inspect.line.events import Alarm, Event, State, Status


class Console:
    """Prints every alarm, and the state when it changes."""

    def __init__(self, *, as_json: bool = False) -> None:
        self._as_json = as_json
        self._state: tuple[State, str] | None = None

    def send(self, event: Event) -> None:
        if isinstance(event, Alarm):
            defect = event.finding
            fields = {"event": "defect", "frame": event.frame, **dataclasses.asdict(defect)}
            text = (
                f"DEFECT {defect.kind} in frame {event.frame} at {event.box.x},{event.box.y}, "
                f"{event.box.width}x{event.box.height} px, score {defect.score}"
            )
        elif isinstance(event, Status) and (event.state, event.reason) != self._state:
            self._state = event.state, event.reason
            fields = {"event": "state", **dataclasses.asdict(event)}
            counts = f"{event.frames} frames, {event.dropped} dropped, {event.defects} defects"
            text = f"{event.state}: {event.reason or counts}"
        else:
            return
        print(json.dumps(fields) if self._as_json else text, flush=True)

    def close(self, deadline_s: float) -> None:
        pass
