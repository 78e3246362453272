"""The manual's commands, queries and programs run as written, in a folder where the demo has run."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import msgspec
import pytest

import refold
from refold.cli.main import COMMANDS, GROUPS, main
from refold.events.queries import run_query
from refold.events.reader import open_reader
from refold.runtime.experiments.file import ExperimentFile

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in found if language in languages]


def run_in(folder, *command):
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}{done.stderr}"
    return done.stderr + done.stdout


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    (folder / "printed.txt").write_text(run_in(folder, "refold", "demo"))
    return folder


@pytest.mark.xdist_group("demo")
def test_the_demo_repairs_real_theorems_and_says_what_another_rule_would_choose(demo):
    status = refold.Log(demo / "refold.duckdb").status()
    assert status.finished == status.planned >= 36
    assert len(status.arms) == 3
    assert status.solved > 0
    assert status.calls_paid <= status.calls_charged / 2
    printed = (demo / "printed.txt").read_text()
    assert re.search(rf"branchcredit +only to break ties +{status.arms[0].solved} of 16", printed)
    assert "changed selections" in printed and "refold report" in printed
    assert not re.search(r"\d\d:\d\d:\d\d|\w=\w", printed), "no line of a log"


@pytest.mark.xdist_group("demo")
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.needs("dafny")] * (page.name == "dafny.md"))
        for page in PAGES[1:]
        if blocks(page, "console", "python", "sql")
    ],
)
def test_what_a_page_shows_works(page, demo, tmp_path, monkeypatch):
    """A plain `refold` command runs in this process, and anything more in a shell."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(demo / "refold.duckdb", tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for language, text in blocks(page, "console", "python", "sql"):
        if language == "sql":
            refold.Log(tmp_path / "refold.duckdb").sql(text)
        elif language == "python":
            run_in(tmp_path, sys.executable, "-c", text)
        else:
            for command in re.findall(r"^\$ ((?:.*\\\n)*.*)", text, re.MULTILINE):
                if re.fullmatch(r"""refold ([\w ,.:=/-]|"[^"$`]*"|'[^']*')*""", command):
                    assert main(shlex.split(command)[1:]) == 0, command
                else:
                    run_in(tmp_path, "bash", "-c", command)


@pytest.mark.xdist_group("demo")
def test_every_view_is_documented_with_its_columns(demo):
    log, manual = refold.Log(demo / "refold.duckdb"), (ROOT / "docs/sql.md").read_text()
    documented = {
        view: re.findall(r"`(\w+)`", columns)
        for view, columns in re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", manual, re.M)
    }
    views = {row["name"] for row in log.sql("SHOW TABLES") if not row["name"].startswith("stored_")}
    assert documented.keys() == views - {"episode_starts"}
    with open_reader(log.path) as reader:
        for view, columns in documented.items():
            assert columns == [row[0] for row in run_query(reader, f"DESCRIBE {view}").rows]


def test_the_readmes_example_is_one_that_is_run_for_another_page():
    ((_, example),) = blocks(PAGES[0], "console", "python", "sql")
    assert any(example.strip() in text for page in PAGES[1:] for _, text in blocks(page, "console"))


def test_the_help_groups_the_commands_by_job(capsys):
    assert main(["--help"]) == 0
    printed = capsys.readouterr().out
    order = [rf"{job}.*{'.*'.join(commands)}" for job, commands in GROUPS.items()]
    assert len(order) > 4 and all(re.search(each, printed, re.DOTALL) for each in order)


def test_experiment_files_in_the_manual_are_valid():
    examples = [text for page in PAGES for _, text in blocks(page, "toml")]
    assert examples
    for text in examples:
        msgspec.convert(tomllib.loads(text), ExperimentFile)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(command, capsys):
    assert main([command, "--help"]) == 0
    assert re.search(rf"Examples?:\s+refold {command}", capsys.readouterr().out)
