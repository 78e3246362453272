"""The whole table of costs beside peers. A row whose peer is not given is left out."""

from importlib import import_module

from measuring import print_rows, read_options

BENCHMARKS = (
    "lean_checking",
    "bulk_checking",
    "sound_checking",
    "dafny_members",
    "runtime_cost",
    "appends",
    "replay",
    "classing",
    "cluster",
)

if __name__ == "__main__":
    options = read_options()
    print_rows(row for name in BENCHMARKS for row in import_module(name).measure(options))
