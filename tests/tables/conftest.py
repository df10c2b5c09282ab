import pytest

from shoal.tables.choose import Request
from shoal.tables.prepare import prepare
from shoal.tables.read import read_sheet


@pytest.fixture
def sheet_of(tmp_path):
    def read(content, **dialect):
        path = tmp_path / "input"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sheet(str(path), **dialect)

    return read


@pytest.fixture
def prepared(sheet_of):
    return lambda content, **request: prepare(sheet_of(content), Request(**request))
