"""The feature extractors, as scikit-learn transformers over grey tiles."""

from edge_inspect.texture.settings import MAX_TILE_PX, MIN_TILE_PX, needs_extra

with needs_extra("texture", "a transformer"):
    from edge_inspect.texture.papers.classifiers import classifier
    from edge_inspect.texture.papers.extractor import Extractor
    from edge_inspect.texture.papers.manian import LogicalOperators, Normaliser, SeparabilitySelector
    from edge_inspect.texture.papers.unser import (
        ChannelHistograms,
        ChannelMoments,
        Eigenfilters,
        Flattening,
        TwoClassFilters,
    )

from edge_inspect.kernels.logarithm import OCTAVE
from edge_inspect.texture.energies import tile_energies
from edge_inspect.texture.tiles import Array, Tiles

__all__ = [
    "ChannelHistograms", "ChannelMoments", "Eigenfilters", "Flattening", "LogEnergies", "LogicalOperators",
    "Normaliser", "SeparabilitySelector", "TwoClassFilters", "classifier",
]  # fmt: skip


class LogEnergies(Extractor):
    """The default method's 64 features, in octaves."""

    least_px = MIN_TILE_PX

    def _features(self, tiles: Tiles) -> Array:
        if not tiles.shape[1] == tiles.shape[2] <= MAX_TILE_PX:
            raise ValueError(f"tiles must be square, and at most {MAX_TILE_PX} px a side, not {tiles.shape[1:]}.")
        return tile_energies(tiles) / OCTAVE
