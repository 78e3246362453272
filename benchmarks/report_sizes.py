"""How the report grows: its size, and the CPU seconds to write it and for Chromium to show it."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import REFOLD, cpu_of
from playwright.sync_api import Page, sync_playwright

SIZES = (1_000, 10_000, 20_000)
ARMS = ("branchcredit", "creditfree", "promoted", "verifierguided")
PADDING = 2_000  # random hexadecimal characters in each reply and proof, which compress far worse than Lean
TOY = Path(__file__).parents[1] / "tests" / "support" / "toy.py"
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


def run_toy(folder: Path, episodes: int) -> None:
    tasks = (
        {"id": f"t{n}", "language": "toy", "text": f"theorem t{n}\nerrors 2 goals 0\n"}
        for n in range(episodes // len(ARMS))
    )
    (folder / "tasks.jsonl").write_text("".join(json.dumps(task) + "\n" for task in tasks))
    command = [
        sys.executable,
        TOY,
        "run",
        "tasks.jsonl",
        "--model=toy",
        *(f"--controller={arm}" for arm in ARMS),
    ]
    environment = os.environ | {"TOY_PADDING": str(PADDING)}
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)


def browse(report: Path, episode: str) -> tuple[float, float]:
    """CPU seconds of the page's process until the list shows, and then to find one episode and open it."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE).new_page()
        page.goto(report.as_uri())
        page.wait_for_selector(".row")
        listed = renderer_seconds(page)
        page.fill("#search", episode)
        page.click(".row > summary")
        page.wait_for_selector(".tree")
        return listed, renderer_seconds(page) - listed


def renderer_seconds(page: Page) -> float:
    assert page.context.browser
    processes = page.context.browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
    return float(max(each["cpuTime"] for each in processes["processInfo"] if each["type"] == "renderer"))


def main() -> None:
    print("| episodes | report | page, MB | load | find and open | show | export pairs |")
    print("|---" * 7 + "|")
    for size in SIZES:
        with TemporaryDirectory() as name:
            folder, last = Path(name), f"r1-{size}"
            run_toy(folder, size)
            run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
            commands = (["report"], ["show", last], ["export", "pairs", "--out", "pairs.jsonl"])
            report, show, export = (cpu_of(partial(run, [*REFOLD, *command])) for command in commands)
            page = folder / "report.html"
            row = (report, page.stat().st_size / 1e6, *browse(page, last), show, export)
        print(f"| {size:,} |", " | ".join(f"{each:.1f}" for each in row), "|", flush=True)


if __name__ == "__main__":
    main()
