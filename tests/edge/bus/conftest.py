import pytest

from tests.support.broker import BROKER_KINDS, running_broker


@pytest.fixture(params=BROKER_KINDS)
def url(request, tmp_path):
    with running_broker(request.param, tmp_path) as url:
        yield url
