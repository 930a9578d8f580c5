import pytest

import modeseek as ms


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="table.csv", encoding="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return ms.io.read_table(tmp_path / name, **options)

    return read_text
