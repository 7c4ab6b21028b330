"""What the loop shares with other threads."""

from dataclasses import dataclass, field

from edge_inspect.core.commands import Commands
from edge_inspect.core.notices import Notices
from edge_inspect.outputs.viewfinder import Viewfinder


@dataclass
class Links:
    """Outputs are made before the loop, and are given these."""

    commands: Commands = field(default_factory=Commands)
    notices: Notices = field(default_factory=Notices)
    viewfinder: Viewfinder = field(default_factory=Viewfinder)
