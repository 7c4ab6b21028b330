"""What the papers compare themselves with, from scikit-image, PyWavelets, SciPy and OpenCV."""

from collections.abc import Sequence

import cv2
import numpy as np
import pywt
import scipy.fft
import scipy.signal
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern

from edge_inspect.texture.papers.extractor import Extractor
from edge_inspect.texture.papers.transforms import basis
from edge_inspect.texture.papers.zones import Zone, mask, zonal_sums
from edge_inspect.texture.tiles import Array, Tiles

HARALICK = "ASM", "entropy", "correlation", "contrast"  # Unser's set 1
CONNERS = "shade", "prominence", "homogeneity", "contrast", "correlation"  # his set 2


class Cooccurrence(Extractor):
    """Properties of the symmetric co-occurrence matrices at 1 px in four directions.

    The tiles' grey levels, of which there are `full_scale`, are first cut down to `levels`.
    """

    def __init__(self, properties: Sequence[str] = HARALICK, levels: int = 32, full_scale: int = 256) -> None:
        self.properties, self.levels, self.full_scale = properties, levels, full_scale

    def _features(self, tiles: Tiles) -> Array:
        coarse = (tiles.astype(int) * self.levels // self.full_scale).astype(np.uint8)
        angles = np.arange(4) * np.pi / 4
        # Tiles take the place of distances, so that each property is one call.
        matrices = np.concatenate([graycomatrix(tile, [1], angles, self.levels, True, True) for tile in coarse], axis=2)
        return np.hstack([self._property(matrices, name) for name in self.properties])

    def _property(self, matrices: Array, name: str) -> Array:
        if name not in ("shade", "prominence"):
            return np.asarray(graycoprops(matrices, name))
        sums = np.add.outer(np.arange(self.levels), np.arange(self.levels)).astype(float)
        first, second, third, fourth = (np.tensordot(sums**power, matrices) for power in range(1, 5))
        if name == "shade":
            return np.asarray(third - 3 * first * second + 2 * first**3)
        return np.asarray(fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4)


class Correlation(Extractor):
    """The correlation coefficient for each displacement within a neighbourhood of `size` pixels a side."""

    def __init__(self, size: int = 2) -> None:
        self.size = size

    def _features(self, tiles: Tiles) -> Array:
        centred, reach = tiles - tiles.mean(axis=(1, 2), keepdims=True), self.size - 1
        ones = np.ones((1, *tiles.shape[1:]))
        products, pairs = (
            scipy.signal.fftconvolve(np.pad(x, ((0, 0), (reach,) * 2, (reach,) * 2)), x[:, ::-1, ::-1], "valid", (1, 2))
            for x in (centred, ones)
        )
        covariances = (products / pairs).reshape(len(tiles), -1)
        middle = covariances.shape[1] // 2
        return np.asarray(covariances[:, :middle] / np.maximum(covariances[:, middle, None], 1e-9))


class FourierSpectrum(Extractor):
    """The spectrum's mean and largest magnitude and its energy, then its power in four rings and four sectors."""

    def _features(self, tiles: Tiles) -> Array:
        spectra = scipy.fft.fft2(tiles - tiles.mean(axis=(1, 2), keepdims=True))
        magnitudes = np.abs(scipy.fft.fftshift(spectra, axes=(1, 2)))
        zones: list[Zone] = [("ring", 2.0 ** (i - 4), 2.0 ** (i - 3)) for i in range(4)]
        zones += [("sector", 45 * i, 45 * i + 45) for i in range(4)]
        powers = zonal_sums(magnitudes**2, np.array([mask(zone, *tiles.shape[1:]) for zone in zones]))[..., 0, 0]
        whole = magnitudes.reshape(len(tiles), -1)
        return np.column_stack([whole.mean(axis=1), whole.max(axis=1), (whole**2).sum(axis=1), powers])


class WaveletTree(Extractor):
    """The mean magnitude at each node of a wavelet packet tree.

    A node is split only if it holds at least `share` of the strongest on its level. Below the others, all is 0.
    """

    least_px = 16

    def __init__(self, wavelet: str = "db4", depth: int = 4, share: float = 0.3) -> None:
        self.wavelet, self.depth, self.share = wavelet, depth, share

    def _features(self, tiles: Tiles) -> Array:
        nodes, features = (tiles - tiles.mean(axis=(1, 2), keepdims=True))[:, None], []
        for _ in range(self.depth):
            smooth, details = pywt.dwt2(nodes, self.wavelet, "periodization")
            nodes = np.concatenate([smooth, *details], axis=1)
            features.append(energies := np.abs(nodes).mean(axis=(2, 3)))
            nodes[energies < self.share * energies.max(axis=1, keepdims=True)] = 0
        return np.hstack(features)


class LawsEnergy(Extractor):
    """The mean magnitude under the masks L5E5, E5S5, L5S5 and R5R5."""

    def _features(self, tiles: Tiles) -> Array:
        level, edge, spot, _, ripple = basis("laws", 5)
        pairs = (level, edge), (edge, spot), (level, spot), (ripple, ripple)
        return np.array([[np.abs(cv2.sepFilter2D(t, cv2.CV_32F, x, y)).mean() for y, x in pairs] for t in tiles])


class GaborEnergy(Extractor):
    """The mean and the deviation of the magnitude, at each wavelength in four directions."""

    def __init__(self, wavelengths_px: Sequence[float] = (4, 8, 16)) -> None:
        self.wavelengths_px = wavelengths_px

    def _features(self, tiles: Tiles) -> Array:
        spectra = scipy.fft.fft2((tiles - tiles.mean(axis=(1, 2), keepdims=True)).astype(np.float32))
        features = []
        for wavelength in self.wavelengths_px:
            for angle in np.arange(4) * np.pi / 4:
                # One octave wide. Filtering wraps around the tile.
                even, odd = (
                    cv2.getGaborKernel((0, 0), 0.56 * wavelength, angle, wavelength, 1, phase)
                    for phase in (0, np.pi / 2)
                )
                response = scipy.fft.fft2(even + 1j * odd, tiles.shape[1:]) / np.abs(even + 1j * odd).sum()
                magnitudes = np.abs(scipy.fft.ifft2(spectra * response.astype(np.complex64)))
                features += [magnitudes.mean(axis=(1, 2)), magnitudes.std(axis=(1, 2))]
        return np.column_stack(features)


class BinaryPatterns(Extractor):
    """Histograms of uniform local binary patterns, each rotation apart. A circle is its points and its radius."""

    def __init__(self, circles: Sequence[tuple[int, float]] = ((8, 1), (8, 2))) -> None:
        self.circles = circles

    def _features(self, tiles: Tiles) -> Array:
        def histogram(tile: Array, points: int, radius: float) -> Array:
            patterns = local_binary_pattern(tile, points, radius, "nri_uniform").astype(int)
            return np.asarray(np.bincount(patterns.ravel(), minlength=points * (points - 1) + 3) / tile.size)

        return np.array([np.concatenate([histogram(tile, *circle) for circle in self.circles]) for tile in tiles])
