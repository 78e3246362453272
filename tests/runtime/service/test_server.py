import asyncio
from contextlib import asynccontextmanager, suppress
from unittest.mock import patch

import aiohttp
import anyio
import pytest
import typing_extensions
from runs import ask

from refold import aio
from refold.events.checks import Check, Stage
from refold.events.errors import RefoldError
from refold.runtime.service import server
from refold.runtime.verifiers.pool import Pool

# Before Python 3.12, pydantic refuses the standard library's TypedDict, which the client uses.
with patch("typing.TypedDict", typing_extensions.TypedDict):
    from kimina_client import KiminaClient, Snippet, VerifyResponse
    from kimina_client.proof_utils import parse_client_response

RIGHT = "theorem t (n : Nat) : n < n + 1 := by omega"
SNIPPETS = {
    "right": (RIGHT, "valid"),
    "wrong": ("theorem t : 1 = 2 := by\n  decide", "lean_error"),
    "sorry": ("theorem t : 1 = 2 := by\n  sorry", "lean_error"),
    "native": ("theorem t : 2 + 2 = 4 := by native_decide", "lean_error"),
    "axiom": ("axiom a : False\ntheorem t : 1 = 2 := a.elim", "lean_error"),
    "empty": ("", "lean_error"),
    "import": ("import Nowhere\n" + RIGHT, "lean_error"),
}


@pytest.fixture(autouse=True)
def no_key(monkeypatch):
    monkeypatch.delenv("LEAN_SERVER_API_KEY", raising=False)


@asynccontextmanager
async def serving(folder, **options):
    ready = asyncio.get_running_loop().create_future()
    async with anyio.create_task_group() as group:
        group.start_soon(lambda: aio.serve(port=0, log=folder / "log", ready=ready.set_result, **options))
        async with aiohttp.ClientSession((await ready).url) as session:
            yield (await ready).url, session
        group.cancel_scope.cancel()


@pytest.fixture
def gate(monkeypatch):
    """Checks wait here, in place of Lean."""

    class Gate:
        opened, entered, left = asyncio.Event(), asyncio.Semaphore(0), asyncio.Semaphore(0)

    async def check(self, task, candidate, limits):
        Gate.entered.release()
        try:
            await Gate.opened.wait()
        finally:
            Gate.left.release()
        return Check("solved", Stage.VERIFIED)

    monkeypatch.setattr(Pool, "check", check)
    return Gate


def body(count=1):
    return {"snippets": [{"id": str(n), "code": RIGHT} for n in range(count)]}


async def test_kiminas_own_client_is_rewarded_only_for_audited_proofs(tmp_path):
    async with serving(tmp_path, workers=1) as (url, session):
        client = KiminaClient(url, n_retries=1)
        assert await asyncio.to_thread(client.health) == {"status": "ok"}
        await asyncio.to_thread(client.test)
        snippets = [Snippet(id=name, code=code) for name, (code, _) in SNIPPETS.items()]
        results = (await asyncio.to_thread(client.check, snippets, show_progress=False)).results
        assert [(each.id, each.analyze().status) for each in results] == [
            (name, status) for name, (_, status) in SNIPPETS.items()
        ]
        assert results[1].response["messages"][0]["pos"] == {"line": 2, "column": 2}
        assert results[2].response["sorries"][0]["goal"] == "⊢ 1 = 2"

        task = RIGHT.replace("omega", "sorry")
        codes = [
            {"custom_id": 1, "proof": RIGHT, "task": task},
            {"custom_id": 1, "code": "theorem t : True := trivial", "task": task},
            {"custom_id": "s", "proof": task},
        ]
        reply = await (await session.post("/verify", json={"codes": codes})).json()
        results = VerifyResponse.model_validate(reply).results
        assert [each["custom_id"] for each in results] == ["1", "1", "s"]
        assert [parse_client_response(each)["is_valid_no_sorry"] for each in results] == [True, False, False]

        hanging = [Snippet(id="hang", code=RIGHT.replace("omega", "sleep 1000000"))]
        (result,) = (await asyncio.to_thread(client.api_check, hanging, timeout=1)).results
        assert result.analyze().status == "timeout_error"
    assert ask(tmp_path / "log", "SELECT count(*), count(*) FILTER (verdict = 'solved') FROM proofs") == [
        (12, 3)
    ]
    assert ask(tmp_path / "log", "SELECT job, complete FROM runs") == [("serve", True)]


async def test_bad_requests_are_refused_with_their_cause_and_check_nothing(tmp_path, gate, monkeypatch):
    monkeypatch.setattr(server, "MAX_REQUEST_BYTES", 2000)
    key = {"Authorization": "Bearer secret"}
    refused = [
        (401, "key", {"json": body()}),
        (401, "key", {"json": body(), "headers": {"Authorization": "Bearer é"}}),
        (403, "Host", {"json": body(), "headers": key | {"Host": "evil.example"}}),
        (403, "Host", {"json": body(), "headers": key | {"Host": "localhost.evil.example:80"}}),
        (403, "origin", {"json": body(), "headers": key | {"Origin": "http://evil.example"}}),
        (403, "origin", {"json": body(), "headers": key | {"Origin": "null"}}),
        (413, "MiB", {"data": b" " * 2001, "headers": key}),
        (413, "limit is 3", {"json": body(4), "headers": key}),
        (422, "length >= 1", {"json": body(0), "headers": key}),
        (422, "unique", {"json": {"snippets": body()["snippets"] * 2}, "headers": key}),
        (422, "timeout", {"json": body() | {"timeout": -1}, "headers": key}),
        (422, "cannot be read", {"data": b"\xff{", "headers": key}),
    ]
    async with serving(tmp_path, key="secret", max_queue=3, allow_hosts=["Lean.Test"]) as (_, session):
        for status, cause, request in refused:
            reply = await session.post("/api/check", **request)
            assert (reply.status, cause in (await reply.json())["detail"]) == (status, True), request
        assert gate.entered.locked()
        gate.opened.set()
        for headers in (key, {"Authorization": "secret", "Host": "lean.test:1"}):
            assert (await session.post("/api/check/", json=body(), headers=headers)).status == 200
        assert (await session.get("/health")).status == 200
    assert b"secret" not in repr(ask(tmp_path / "log", "SELECT body FROM events")).encode()


async def test_a_full_queue_refuses_and_a_client_that_leaves_gives_up_its_place(tmp_path, gate):
    async with serving(tmp_path, max_queue=1) as (_, session):
        leaving = asyncio.ensure_future(session.post("/api/check", json=body()))
        await gate.entered.acquire()
        assert (await session.post("/api/check", json=body())).status == 429
        leaving.cancel()
        with suppress(asyncio.CancelledError):
            await leaving
        with anyio.fail_after(120):
            await gate.left.acquire()
        gate.opened.set()
        assert (await session.post("/api/check", json=body())).status == 200
    assert ask(tmp_path / "log", "SELECT count(*) FROM proofs") == [(1,)]


async def test_a_server_that_cannot_start_says_why_and_makes_no_log(tmp_path):
    with pytest.raises(RefoldError, match="a key is needed"):
        await aio.serve(host="0.0.0.0", port=0, log=tmp_path / "other")
    async with serving(tmp_path) as (url, _):
        with pytest.raises(RefoldError, match="already in use"):
            await aio.serve(port=int(url.rpartition(":")[2]), log=tmp_path / "other")
    assert not (tmp_path / "other").exists()
