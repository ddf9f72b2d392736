import pytest

from libraries.shoppers import open_shop


@pytest.fixture(scope="module")
def shop():
    with open_shop() as opened:
        yield opened
