"""Run Kimina Lean Server without its echo of each snippet."""

import runpy

import server.repl

server.repl.console = None
runpy.run_module("server", run_name="__main__")
