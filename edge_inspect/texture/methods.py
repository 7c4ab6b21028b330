"""The methods by name."""

from edge_inspect.texture.energy_method import Energy
from edge_inspect.texture.method import Method
from edge_inspect.texture.settings import Settings, needs_extra


def method_for(settings: Settings) -> type[Method]:
    if settings.method == "energy":
        return Energy
    with needs_extra("texture", f"the method {settings.method}"):
        from edge_inspect.texture.papers.method import PaperMethod
    return PaperMethod
