"""A reward loop: one call of `refold.check` for each row of a JSON file. It prints which are solved."""

import json
import sys
from pathlib import Path

import refold

rows = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
print(json.dumps([refold.check(None, row["code"], workers=1)[0].verdict == "solved" for row in rows]))
