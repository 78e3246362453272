"""Check candidates with LeanInteract as its docs advise; print which pass, and the CPU of its processes.

Each file is fed once, and every candidate branches from the environment before its theorem. Nothing after a
theorem is checked again, and nothing is audited.

Arguments: a built checkout of its REPL, the path of `lake`, and a JSON list of files. A file is a list of
stretches, each the text up to a theorem and the candidates for that theorem.
"""

import json
import sys
from pathlib import Path

import psutil
from lean_interact import Command, LeanREPLConfig, LeanServer

checkout, lake, plan = sys.argv[1:]
server = LeanServer(LeanREPLConfig(local_repl_path=checkout, build_repl=False, lake_path=lake))
passed = []
for stretches in json.loads(Path(plan).read_text(encoding="utf-8")):
    environment = None
    for text, candidates in stretches:
        environment = server.run(Command(cmd=text, env=environment)).env
        for candidate in candidates:
            reply = server.run(Command(cmd=candidate, env=environment))
            passed.append(reply.lean_code_is_valid(allow_sorry=False))
processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
print(json.dumps({"passed": passed, "seconds": sum(sum(process.cpu_times()[:4]) for process in processes)}))
server.kill()
