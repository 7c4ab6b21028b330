"""A station's settings file. To add a table, define it beside its code and name it in Settings."""

import difflib
import tomllib
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, field

from edge_inspect.core.choices import Choices, MmPerPx, Sensitivity
from edge_inspect.core.section import Section
from edge_inspect.errors import InspectError
from edge_inspect.inspection.rules import StopLimits, WarnLimits
from edge_inspect.motion.settings import TravelSettings
from edge_inspect.outputs.gpio.settings import GpioSettings
from edge_inspect.outputs.modbus.settings import ModbusSettings
from edge_inspect.outputs.mqtt.settings import FILES, MqttSettings
from edge_inspect.outputs.serial_port import SerialSettings
from edge_inspect.roll.grading import Grading
from edge_inspect.web.settings import WebSettings

LARGEST_BYTES = 1 << 20

_Text = Annotated[str, Meta(min_length=1, pattern=r"^[^\x00]*$")]
_Side = Annotated[int, Meta(ge=64, le=16384)]


class StationSettings(Section):
    folder: _Text | None = None
    """For the log, the fabrics and the socket. By default it is beside the settings file, and named after it."""
    socket: _Text | None = None
    log_mb: Annotated[float, Meta(ge=1, le=1e6)] = 500


class CameraSettings(Section):
    source: _Text | Annotated[int, Meta(ge=0)] = 0
    size: tuple[_Side, _Side] | None = None
    mm_per_px: MmPerPx | None = None
    timeout_s: Annotated[float, Meta(ge=0.2, le=600)] = 0.7


class DetectorSettings(Section):
    model: _Text | None = None
    sensitivity: Sensitivity = 1
    strong_score: Annotated[int, Meta(ge=1000)] = 3000
    threads: Annotated[int, Meta(ge=1, le=64)] = 1


class Settings(Section):
    station: StationSettings = field(default_factory=StationSettings)
    camera: CameraSettings = field(default_factory=CameraSettings)
    detector: DetectorSettings = field(default_factory=DetectorSettings)
    travel: TravelSettings = field(default_factory=TravelSettings)
    warn: WarnLimits = field(default_factory=WarnLimits)
    stop: StopLimits = field(default_factory=StopLimits)
    grading: Grading = field(default_factory=Grading)
    serial: SerialSettings | None = None
    gpio: GpioSettings | None = None
    modbus: ModbusSettings | None = None
    mqtt: MqttSettings | None = None
    web: WebSettings | None = None

    def __post_init__(self) -> None:
        pins, travel = self.gpio.pins if self.gpio else {}, self.travel
        lengths = self.warn.needs_scale or self.stop.needs_scale or travel.needs_scale
        if lengths and not self.camera.mm_per_px:
            raise ValueError("settings in millimetres or metres need `mm_per_px` in [camera]")
        if (travel.by == "encoder") != ("encoder" in pins):
            raise ValueError('`by = "encoder"` in [travel] and the pin `encoder` in [gpio] go together')
        if (self.warn.repeats or self.stop.repeats) and not (travel.revolution_mm or "revolution" in pins):
            raise ValueError("`repeats` needs the pin `revolution` in [gpio], or `revolution_mm` in [travel]")
        if self.serial and self.modbus and self.serial.port == self.modbus.device:
            raise ValueError("[serial] and [modbus] each need a port of their own")

    @property
    def folder(self) -> Path | None:
        return Path(self.station.folder) if self.station.folder else None

    @property
    def log(self) -> Path | None:
        return self.folder / "rolls.db" if self.folder else None

    @property
    def socket(self) -> Path | None:
        return Path(self.station.socket) if self.station.socket else self.folder and self.folder / "control.sock"

    @property
    def choices(self) -> Choices:
        """What a station begins with, until the operator chooses otherwise."""
        fabric = Path(self.detector.model).stem if self.detector.model else ""
        return Choices(fabric, self.detector.sensitivity, self.camera.mm_per_px)

    def changed(self, section: str, **values: Any) -> "Settings":
        """With these keys of one table set. None leaves a key as it is."""
        if not (given := {key: value for key, value in values.items() if value is not None}):
            return self
        sections = msgspec.to_builtins(self)
        return _checked(sections | {section: (sections[section] or {}) | given})


def load_settings(path: Path) -> Settings:
    """Paths in the file count from its own folder."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_BYTES + 1)
        if len(content) > LARGEST_BYTES:
            raise InspectError("this is too large for a settings file. Check the name.")
        settings = _checked(tomllib.loads(content.decode("utf-8-sig")))
    except OSError as error:
        remedy = "Use sudo." if isinstance(error, PermissionError) else "Check the name."
        raise InspectError(f"{path}: cannot read the settings ({error.strerror}). {remedy}") from error
    except UnicodeDecodeError as error:
        raise InspectError(f"{path}: the file is not UTF-8 text. Save it again as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InspectError(f"{path}: this is not valid TOML: {error}.") from error
    except InspectError as error:
        raise InspectError(f"{path}: {error}") from error

    def placed(name: str | None) -> str | None:
        return name and str(path.absolute().parent / Path(name).expanduser())

    station, source = settings.station, str(settings.camera.source)
    settings = settings.changed(
        "station", folder=placed(station.folder or f"{path.stem}-data"), socket=placed(station.socket)
    )
    if settings.mqtt:
        settings = settings.changed("mqtt", **{key: placed(getattr(settings.mqtt, key)) for key in FILES})
    is_path = not (source.isdecimal() or source == "picamera" or ":" in source.partition("/")[0])
    settings = settings.changed("camera", source=placed(source) if is_path else None)
    settings = settings.changed("web", password_file=placed(settings.web.password_file) if settings.web else None)
    return settings.changed("detector", model=placed(settings.detector.model))


def _checked(sections: dict[str, Any]) -> Settings:
    known = list(_keys(Settings))
    for section, key in _given(sections):
        if (section, key) not in known:
            raise InspectError(
                f"{_named(section, key)} is unknown. Did you mean {_named(*_nearest(section, key, known))}?"
            )
    try:
        return msgspec.convert(sections, Settings)
    except msgspec.ValidationError as error:
        what, _, where = str(error).partition(" - at `$.")
        section, _, key = where.rstrip("`").partition(".")
        choices = _choices(section, key.partition("[")[0]) if "enum value" in what else ""
        place = f"{_named(section, key)}: " if section else ""
        raise InspectError(f"{place}{what.replace(' | null', '')}.{choices}") from error


def _keys(kind: type[Section], section: str = "") -> Iterator[tuple[str, str]]:
    for member in msgspec.structs.fields(kind):
        yield section, member.name
        if inner := _section_of(member.type):
            yield from _keys(inner, member.name)


def _section_of(hint: Any) -> type[Section] | None:
    return next((k for k in (hint, *typing.get_args(hint)) if isinstance(k, type) and issubclass(k, Section)), None)


def _given(sections: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for section, keys in sections.items():
        yield "", section
        yield from ((section, key) for key in (keys if isinstance(keys, dict) else ()))


def _nearest(section: str, key: str, known: list[tuple[str, str]]) -> tuple[str, str]:
    """A key of the same table wins a tie, but one that is only in the wrong table is found too."""
    return max(
        known, key=lambda it: difflib.SequenceMatcher(None, key.lower(), it[1]).ratio() + 0.2 * (it[0] == section)
    )


def _named(section: str, key: str) -> str:
    if section and key:
        return f"`{key}` in [{section}]"
    return f"[{section or key}]" if (section or key) in Settings.__struct_fields__ else f"`{key}`"


def _choices(section: str, key: str) -> str:
    (kind,) = (_section_of(member.type) for member in msgspec.structs.fields(Settings) if member.name == section)
    hint = typing.get_type_hints(kind)[key]
    values = [value for arg in typing.get_args(hint) for value in ([arg] if isinstance(arg, str) else _members(arg))]
    return f" Choose from: {', '.join(values)}."


def _members(kind: Any) -> list[str]:
    return list(getattr(kind, "__members__", {}).values())
