import pytest

from sparsefit.studies.transfer import simulate_transfer


@pytest.fixture
def small():
    """Draws a quick problem in which sources 0 and 1 are close, and 2 and 3 are not."""

    def draw(**changes):
        sizes = {"n_sources": 4, "n_target": 50, "n_source": 80, "n_features": 30, "n_signals": 8}
        return simulate_transfer(**{"h": 1, "n_informative": 2} | sizes | changes)

    return draw


@pytest.fixture(
    params=[{}, {"method": "paper"}, {"informative": ["a", "b"]}, {"contrast": "l0"}],
    ids=["default", "paper", "oracle", "l0"],
)
def variant(request):
    """The options of each algorithm, for sources named a, b, c and d."""
    return request.param | ({"informative": ["a", "b"]} if "contrast" in request.param else {})
