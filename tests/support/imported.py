"""Runs made from rows, as `refold import` makes them."""

import json

import anyio

from refold.runtime.importing.run import import_file


def import_rows(folder, rows, **options):
    """Add the rows to the folder's log as a run, and return the log."""
    source, log = folder / "rows.jsonl", folder / "refold.duckdb"
    source.write_text("".join(json.dumps(row) + "\n" for row in rows))
    anyio.run(lambda: import_file(source, log, **options))
    return log


def pool_rows(episodes, rule):
    """Rows for episodes given as lists of pools of `Candidate`, as `rule` would commit them."""
    return [
        {"family": f"f{number % 3}", "episode": f"e{number}", "round": turn, "j": member.j}
        | {"committed": member is rule.choose(pool), **member.fields}
        for number, pools in enumerate(episodes)
        for turn, pool in enumerate(pools, 1)
        for member in pool
    ]


def outcome_rows(controller, solved, family=lambda task: task):
    return [
        {"family": f"f{family(task)}", "task": f"t{task}", "model": "m", "seed": 1}
        | {"controller": controller, "solved": bool(outcome)}
        for task, outcome in enumerate(solved)
    ]
