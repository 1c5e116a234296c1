import pytest

from robirt import Item, ItemTable
from robirt.io import load
from robirt.options import DataOptions


@pytest.fixture(scope="session")
def likert():
    """Three five-category items, q1 to q3."""
    return ItemTable([Item.from_thresholds(f"q{k}", "grm", k, [-2, -1, 0, 1]) for k in (1, 2, 3)])


@pytest.fixture
def save(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(save):
    """Load responses given as the content of a file, or as any other source."""

    def load_content(source, items=None, extra=(), partial=False, **options):
        source = save(source) if isinstance(source, str | bytes) else source
        return load(source, items, DataOptions(**options), extra, partial=partial)

    return load_content
