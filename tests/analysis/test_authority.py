import pytest
from imported import import_rows

from refold.analysis.authority import audit_tables, replay_tables
from refold.reading import Log

NOTE = "No recorded outcome could differ, as the rule is gated"


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """One pool, whose second candidate has the better reward and is the verified one."""
    folder = tmp_path_factory.mktemp("authority")
    pool = {"family": "f", "episode": "e", "round": 1, "i": 1}
    import_rows(folder, [pool | {"j": j, "v": j - 1, "reward": j, "committed": j == 2} for j in (1, 2)])
    return Log(folder / "refold.duckdb")


@pytest.mark.parametrize(
    ("score", "rule", "noted"),
    [("reward", "v,i,reward", True), ("reward", "reward,v,i", False), ("v", "v,i,reward", False)],
)
def test_an_audit_says_when_no_outcome_could_have_changed(log, score, rule, noted):
    assert (NOTE in audit_tables(log.audit(score, rule=rule))[-1].note) == noted


def test_a_replay_says_so_too(log):
    assert NOTE in replay_tables(log.replay("v,i,-reward"))[0].note
    assert NOTE not in replay_tables(log.replay("reward"))[0].note
