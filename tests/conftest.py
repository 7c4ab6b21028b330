import hypothesis
import pytest
from support import good_frames, print_frames, write_images

import edge_inspect

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def model():
    """Plain woven cloth, 320x240."""
    return edge_inspect.calibrate(good_frames(24))


@pytest.fixture(scope="session")
def print_model():
    """A print in colour, 320x240."""
    return edge_inspect.calibrate(print_frames())


@pytest.fixture(scope="session")
def model_path(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "woven.model"
    model.save(path)
    return path


@pytest.fixture
def good_folder(tmp_path):
    return write_images(tmp_path / "good", good_frames(10))
