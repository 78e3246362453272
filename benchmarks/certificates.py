"""How often each regime certifies, and how often wrongly, on populations whose true risk is known."""

import sys
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))

from populations import SCENARIOS, population, simulate

from refold.analysis.judging.selectors import COVCAL, VOTES

DRAWS = 2_000


def main() -> None:
    print(f"Certified / violated, in % of {DRAWS:,} draws.\n")
    print("| population | sampling | sequence | bonferroni | dev-then-cal | votes: the same three | | |")
    print("|---" * 8 + "|")
    for scenario, stop_early in product(SCENARIOS, (False, True)):
        whole = population(scenario, 50_000, stop_early=stop_early)
        tallies = [each for selector in (COVCAL, VOTES) for each in simulate(whole, DRAWS, selector).values()]
        cells = (f"{100 * each.certified:.1f} / {100 * each.violated:.1f}" for each in tallies)
        print(
            f"| {scenario} | {'stops early' if stop_early else 'all 32'} |",
            " | ".join(cells),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    main()
