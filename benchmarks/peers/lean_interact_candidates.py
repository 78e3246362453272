"""Check files with LeanInteract as it comes, and print which pass and the CPU time of all its processes.

Arguments: a built checkout of its REPL, the path of `lake`, and a JSON list of the files' texts.
"""

import json
import sys
from pathlib import Path

import psutil
from lean_interact import Command, LeanREPLConfig, LeanServer

checkout, lake, texts = sys.argv[1:]
server = LeanServer(LeanREPLConfig(local_repl_path=checkout, build_repl=False, lake_path=lake))
passed = []
for text in json.loads(Path(texts).read_text(encoding="utf-8")):
    passed.append(server.run(Command(cmd=text)).lean_code_is_valid(allow_sorry=False))
processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
print(json.dumps({"passed": passed, "seconds": sum(sum(process.cpu_times()[:4]) for process in processes)}))
server.kill()
