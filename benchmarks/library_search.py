"""What a search of a library as large as Mathlib costs. The library is four copies of the toolchain's.

python benchmarks/library_search.py
"""

import time

import anyio
from msgspec.structs import replace

from refold.runtime.verifiers.lean.library import Library
from refold.runtime.verifiers.lean.library.catalogue import Catalogue
from refold.runtime.verifiers.lean.library.indexing import Package, find_built, load_package
from refold.runtime.verifiers.lean.library.relevance import Query
from refold.runtime.verifiers.lean.project import Setting
from refold.runtime.verifiers.lean.text.header import Header
from refold.runtime.verifiers.lean.toolchain import find_toolchain

GOAL = "xs ys : List α\n⊢ (xs ++ ys).reverse.length = ys.length + xs.length"


def renamed(package, prefix):
    modules = package.modules.items()
    return Package(
        {prefix + name: replace(each, names=[prefix + own for own in each.names]) for name, each in modules}
    )


async def main():
    toolchain = await find_toolchain()
    root = toolchain.prefix / "lib" / "lean"
    own = [
        await load_package(toolchain, root, name, find_built(root, name).modules)
        for name in ("Init", "Std", "Lean")
    ]
    catalogue = Catalogue([renamed(package, prefix) for prefix in ("", "A.", "B.", "C.") for package in own])
    library = Library(Setting(toolchain), catalogue, Header(), everything=True)
    print(f"{len(catalogue.names):,} constants")
    questions = {
        "near matches": lambda: library.similar("List.reverse_length", GOAL),
        "names by type": lambda: library.search("a ∣ b → a ≤ b"),
        "candidate premises": lambda: library.candidates(Query.of(GOAL)),
    }
    for name, ask in questions.items():
        costs = []
        for _ in range(2):
            before = time.process_time()
            ask()
            costs.append(time.process_time() - before)
        print(f"{name}: {costs[0]:.2f} CPU-s at first, then {costs[1]:.3f}")


if __name__ == "__main__":
    anyio.run(main)
