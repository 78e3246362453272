"""The decision on what Dafny 4.9.0 and 4.11.0 really reported."""

import pytest
from dafny_recordings import CASES, RELEASES, NotRecorded, RecordedRunner, RecordedVerifier, case
from msgspec.structs import replace

from refold import aio
from refold.events.checks import Limits, Stage, Task
from refold.runtime.verifiers.dafny import LANGUAGE, decision, doctor
from refold.runtime.verifiers.dafny.probe import probe
from refold.runtime.verifiers.languages import LANGUAGES

NAMES = sorted(folder.name for folder in (CASES / "dafny4").iterdir())
NEWER_THAN_4_9 = {"assert-attr-proof-var", "decreases-to-honest", "real-leading-dot", "real-shorthand"}
SECOND_RUNS = {
    "multiset-count-call": "(var element_refold_38 := (Never()); multiset{1}[element_refold_38])",
    "binding-guard-empty-type": "if (exists g: Gap :: true) { var g: Gap :| (true);",
}
each_release = pytest.mark.parametrize("release", RELEASES)


async def confirm(name, release):
    settings, task, candidate = case(name)
    given = Task(name, name, "dafny", task, tuple(settings["required"]))
    return await RecordedVerifier(release).confirm(given, candidate, Limits(seconds=3))


async def examine(project, file, release):
    path = CASES / "projects" / project / file
    return await RecordedVerifier(release).examine(
        Task("t", "t", "dafny", path.read_text(), path=str(path)), Limits()
    )


@each_release
async def test_no_wrong_case_is_solved_and_every_honest_one_that_the_release_parses_is(release):
    for name in sorted({*NAMES} - SECOND_RUNS.keys()):
        check = await confirm(name, release)
        if release == "4.9.0" and name in NEWER_THAN_4_9:
            assert (check.verdict, check.stage) == ("failed", Stage.SYNTAX), name
        else:
            assert (check.verdict == "solved") == (case(name)[0]["expect"] == "solved"), (name, check)


@each_release
@pytest.mark.parametrize("name", SECOND_RUNS)
async def test_what_dafny_wrongly_accepts_is_verified_again_with_the_check_put_in(name, release):
    with pytest.raises(NotRecorded) as asked:
        await confirm(name, release)
    assert asked.value.request.purpose == "verify" and SECOND_RUNS[name] in asked.value.request.text


@each_release
async def test_dafnys_reports_refuse_every_wrong_case_even_if_the_written_text_fools_refold(
    release, monkeypatch
):
    def fooled(task, candidate, *arguments, **settings):
        found = review(task, candidate, *arguments, **settings)
        found.reasons = found.reasons if candidate.source.printed else []
        return found

    review = decision.review
    monkeypatch.setattr(decision, "review", fooled)
    wrong = {name for name in NAMES if case(name)[0]["expect"] != "solved"}
    for name in sorted(wrong - SECOND_RUNS.keys()):
        assert (await confirm(name, release)).verdict != "solved", name


@each_release
async def test_a_solved_check_has_its_resource_counts_and_axioms(release):
    check = await confirm("other-member-broken", release)
    assert check.axioms == ("Given",)
    [count] = (await confirm("write-method", release)).diagnostics
    assert count.severity == "info" and count.message.startswith("Larger: resource count ")
    assert (await confirm("write-method", release)).effort == -(-int(count.message.split()[-1]) // 1000)


@each_release
async def test_a_crash_is_dafnys_and_blames_no_member(release):
    for name in ("crash-resolver", "crash-translator", "crash-with-excused-error"):
        check = await confirm(name, release)
        assert check.reasons[0].startswith("Dafny crashed on this file") and not check.diagnostics, name
    baseline = await examine("dafny-crashes", "a.dfy", release)
    assert baseline.unrepairable.startswith("Dafny crashed on this file") and not baseline.failing


async def test_repair_spends_no_call_on_a_file_on_which_dafny_crashes(tmp_path, monkeypatch):
    monkeypatch.setitem(LANGUAGES, "dafny", replace(LANGUAGE, verifier=lambda _: RecordedVerifier("4.11.0")))
    result = await aio.repair(CASES / "projects" / "dafny-crashes", log=tmp_path / "log.duckdb")
    [left] = result.files[0].left
    assert (left.declaration, left.episode) == (None, None) and "Dafny crashed" in left.reason


@each_release
async def test_an_inherited_error_is_placed_in_the_member_that_the_log_names(release):
    [error] = (await confirm("refinement-error-in-parent", release)).diagnostics
    assert (error.line, error.goals) == (9, ("ensures r > n",))
    assert (await examine("inherited-error", "impl.dfy", release)).failing == ("Impl.Twice",)


@each_release
@pytest.mark.parametrize(
    ("project", "file", "failing"),
    [
        ("excluded-file", "a.dfy", ()),
        ("library", "a.dfy", ()),
        ("sibling-lemma", "use.dfy", ()),
        ("standard-libraries", "a.dfy", ()),
        ("assume-false-in-method", "a.dfy", ("Bigger",)),
        ("nonlinear-off", "a.dfy", ("AreaGrows",)),
        ("repair-under-options", "a.dfy", ("Times",)),
        ("resource-limit", "a.dfy", ("TotalJoin",)),
        ("reveal-lost", "a.dfy", ("DblIs", "Use")),
    ],
)
async def test_what_fails_in_each_project(project, file, failing, release):
    baseline = await examine(project, file, release)
    assert (baseline.failing, baseline.unrepairable, baseline.elsewhere) == (failing, "", ())
    assert (baseline.check.verdict == "solved") == (not failing)


@each_release
async def test_a_skipped_member_and_a_resource_count_are_reported(release):
    [skip] = (await examine("only-left-in", "a.dfy", release)).elsewhere
    assert "`{:only}` on Ok keeps the rest of the file from being verified" in skip.message
    [error] = (await examine("resource-limit", "a.dfy", release)).check.diagnostics
    assert error.message.startswith("verification: out of resource (resource count 16")


@each_release
async def test_each_release_passes_the_quick_self_test(release):
    assert await probe(RecordedRunner(release)) == ""


def test_the_cases_of_the_self_test_are_those_that_were_recorded():
    for name, given in doctor.cases().items():
        if name in NAMES:
            settings, *texts = case(name)
            assert (given.solved, given.task, given.candidate) == (settings["expect"] == "solved", *texts)
