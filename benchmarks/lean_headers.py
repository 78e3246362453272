"""How the cost of checking grows with the number of import headers, each of which needs its own processes."""

import json
import random
from pathlib import Path
from tempfile import TemporaryDirectory

from lean_candidates import toolchain
from lean_checking import solved, timed

COUNTS = (12, 120)
CLAIM = "theorem t (n : Nat) : n = n := "


def main() -> None:
    sources = toolchain().sources
    files = random.Random(0).sample(sorted((sources / "Init").rglob("*.lean")), max(COUNTS))
    headers = [f"import {'.'.join(file.relative_to(sources).with_suffix('').parts)}\n" for file in files]
    for count in COUNTS:
        with TemporaryDirectory() as name:
            rows = [{"task": f"{each}{CLAIM}sorry", "code": f"{each}{CLAIM}rfl"} for each in headers[:count]]
            Path(name, "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
            passed, seconds = timed(lambda: solved(Path(name), "rows.jsonl"))
        print(f"{count} headers: {sum(passed)} solved in {seconds:.1f} CPU-s", flush=True)


if __name__ == "__main__":
    main()
