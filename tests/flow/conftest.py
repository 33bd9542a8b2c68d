from contextlib import ExitStack
from functools import cache

import pytest

from harness.virtual import VirtualStation
from tests.flow.benches import files_of, tables


@pytest.fixture(scope="session")
def commissioned_with():
    """Commissions each set of files once."""
    with ExitStack() as stack:
        yield cache(lambda *files: stack.enter_context(VirtualStation(files=dict(files))).start())


@pytest.fixture
def bench(commissioned_with):
    """Makes a commissioned station, from the arguments of `tables` or from a pair of them."""
    with ExitStack() as stack:

        def make(*arguments, pair=None, **keys):
            files = files_of(*(pair or tables(*arguments, **keys)))
            return stack.enter_context(commissioned_with(*files.items()).copy())

        yield make
