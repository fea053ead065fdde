import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["studies"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real camera files, portraits and displays."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("CDER_TEST_DATA", default)).resolve()
    if not folder.is_dir():
        if os.environ.get("CI"):
            pytest.fail(f"CI skips no test, but there is no test data at {folder}")
        pytest.skip(f"no real test data at {folder}; set CDER_TEST_DATA")
    return folder
