"""How the report grows: its size, its memory, and the CPU seconds to write it and for Chromium to show it."""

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

SIZES = (20_000,)  # unless the command line gives others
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
    (folder / "price.toml").write_text("options.toy.price = { input = 1, output = 5 }")
    command = [
        sys.executable,
        TOY,
        "run",
        "tasks.jsonl",
        "--model=toy",
        "--options=price.toml",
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


def write_report(folder: Path) -> tuple[float, float]:
    """CPU seconds, and the most megabytes resident."""
    with subprocess.Popen([*REFOLD, "report"], cwd=folder, stderr=subprocess.DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    return used.ru_utime + used.ru_stime, used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def measure(folder: Path, size: int) -> tuple[float, ...]:
    last, page = f"r1-{size}", folder / "report.html"
    run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
    commands = (["show", last], ["export", "pairs", "--out", "pairs.jsonl"])
    others = (cpu_of(partial(run, [*REFOLD, *command])) for command in commands)
    return (*write_report(folder), page.stat().st_size / 1e6, *browse(page, last), *others)


def main() -> None:
    print("| episodes | report | peak, MB | page, MB | load | find and open | show | export pairs |")
    print("|---" * 8 + "|")
    for size in map(int, sys.argv[1:] or SIZES):
        with TemporaryDirectory() as name:
            run_toy(Path(name), size)
            row = measure(Path(name), size)
        print(f"| {size:,} |", " | ".join(f"{each:.1f}" for each in row), "|", flush=True)


if __name__ == "__main__":
    main()
