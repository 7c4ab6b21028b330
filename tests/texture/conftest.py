import numpy as np
import pytest
from support import camera

from edge_inspect.texture.training import train

CLOTHS = {
    "dotted": {"pattern": "dots"},
    "knitted": {"weave": "knitted"},
    "twill": {"weave": "twill"},
    "woven": {},
}


def pictures(seed):
    return {label: camera(width=192, height=192, seed=seed, **cloth).picture(0) for label, cloth in CLOTHS.items()}


@pytest.fixture(scope="session")
def seen():
    return pictures(seed=1)


@pytest.fixture(scope="session")
def unseen():
    return pictures(seed=2)


@pytest.fixture(scope="session")
def texture_model(seen):
    return train({label: [picture] for label, picture in seen.items()})


@pytest.fixture(scope="session")
def mosaic(unseen):
    """The four cloths in quarters, and each pixel's class."""
    a, b, c, d = unseen.values()
    return np.block([[a, b], [c, d]]), np.kron([[0, 1], [2, 3]], np.ones((192, 192), int))
