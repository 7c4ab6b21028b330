"""Filling in the files under templates/."""

from typing import Any

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["escaped"] = lambda content: "".join(f"\\{byte:02X}" for byte in content)


def render(name: str, **values: Any) -> str:
    return _TEMPLATES.get_template(name).render(values)
