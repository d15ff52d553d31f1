import os
import tempfile

import pytest
import torch
from hypothesis import settings

from docclean import Cleaner
from docclean.batch import plan

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)

# Tests never touch the developer's own Prefect server or database.
PREFECT_HOME = tempfile.TemporaryDirectory()
for name in [name for name in os.environ if name.startswith("PREFECT_")]:
    del os.environ[name]
os.environ["PREFECT_HOME"] = os.environ["XDG_STATE_HOME"] = PREFECT_HOME.name


@pytest.fixture(scope="session")
def cleaner():
    return Cleaner.load(device="cpu")


@pytest.fixture(autouse=True, scope="session")
def files_settle_at_once():
    plan.QUIET_SECONDS = 0
