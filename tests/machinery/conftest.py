from functools import cache

import pytest


@pytest.fixture(scope="session")
def one_run_of_alembic():
    """For each new gradebook, nbgrader spends seconds asking `alembic` the same question."""
    from nbgrader import api

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "get_alembic_version", cache(api.get_alembic_version))
        yield
