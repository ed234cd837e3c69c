import pytest

from rlboard import RLService


@pytest.fixture
def open_service():
    opened = []

    def start(url="sqlite://", **options):
        opened.append(RLService.from_url(url, **{"seed": 0} | options))
        return opened[-1]

    yield start
    for service in opened:
        service.close()


@pytest.fixture
def rl(open_service, database):
    return open_service(database)


@pytest.fixture
def q_values():
    """The Q-table as {(tool, context hash): (value, visits)}."""

    def read(service):
        with service.feedback_service.database.read() as sql:
            rows = sql.rows(
                "SELECT tool_name, context_hash, action_value, visit_count FROM rl_policy"
            )
        return {(tool, key): (value, visits) for tool, key, value, visits in rows}

    return read
