"""How often each regime certifies, and how often wrongly, on populations whose true risk is known."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from populations import SCENARIOS, population, simulate


def main() -> None:
    print("Certified / violated, in % of 5,000 draws.\n")
    print("| population | sequence | bonferroni | dev-then-cal |\n|---|---|---|---|")
    for scenario in SCENARIOS:
        tallies = simulate(population(scenario, 100_000), 5_000).values()
        cells = (f"{100 * each.certified:.1f} / {100 * each.violated:.1f}" for each in tallies)
        print(f"| {scenario} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
