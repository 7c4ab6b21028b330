"""The base of every table in the settings file. Each is defined beside the code that it sets."""

from typing import Annotated, TypeAlias

import msgspec

Positive: TypeAlias = Annotated[float, msgspec.Meta(gt=0, le=1e9)]


class Section(msgspec.Struct, forbid_unknown_fields=True):
    """Raise ValueError in `__post_init__` for keys that do not fit together."""
