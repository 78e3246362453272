"""Check files with LeanInteract on one imported header, and print which pass and all its CPU time.

Arguments: a built checkout of its REPL, the path of `lake`, and a JSON file of the header and the texts.
"""

import json
import sys
from pathlib import Path

import psutil
from lean_interact import Command, LeanREPLConfig, LeanServer

checkout, lake, given = sys.argv[1:]
header, texts = json.loads(Path(given).read_text(encoding="utf-8"))
# A second thread for each proof only adds to the CPU time of these small files.
config = LeanREPLConfig(
    local_repl_path=checkout, build_repl=False, lake_path=lake, enable_parallel_elaboration=False
)
server = LeanServer(config)
imported = server.run(Command(cmd=header)).env
replies = (server.run(Command(cmd=text.removeprefix(header), env=imported)) for text in texts)
passed = [reply.lean_code_is_valid(allow_sorry=False) for reply in replies]
processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
print(json.dumps({"passed": passed, "seconds": sum(sum(process.cpu_times()[:4]) for process in processes)}))
server.kill()
