import pytest
from shop import ORDERS, model

import libcube


@pytest.fixture
def store(tmp_path):
    """A store that holds the shop's cube, built."""
    with libcube.open(tmp_path / "store") as opened:
        opened.create_cube(model()).build({"orders": ORDERS})
        yield opened


@pytest.fixture
def empty(tmp_path):
    """A store with no cube."""
    with libcube.open(tmp_path / "store") as opened:
        yield opened
