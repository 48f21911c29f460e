"""How often independent autocorrelated series come out significant at 5%."""

import numpy as np
from common import data_folder
from scipy.signal import lfilter

from moodwatch.analyses.correlate.method import spearman

PAIRS, LENGTHS = 2000, (30, 60, 180, 365)
rng = np.random.default_rng(2024)


def ar(memory, days):
    return lfilter([1], [1, -memory], rng.normal(size=days + 300))[300:]


KINDS = {
    "AR(1), 0.5": lambda days: ar(0.5, days),
    "AR(1), 0.9": lambda days: ar(0.9, days),
    "AR(1), 0.97": lambda days: ar(0.97, days),
    "AR(1), 0.9, 10% of days missing": lambda days: np.where(
        rng.random(days) < 0.1, np.nan, ar(0.9, days)
    ),
    "AR(1), 0.95, with noise": lambda days: ar(0.95, days) + 2 * ar(0, days),
    "AR(1), 0.7, with weekdays": lambda days: ar(0.7, days) + 1.2 * np.resize(ar(0, 7), days),
    "Seven-day mean": lambda days: np.convolve(ar(0.5, days + 6), np.ones(7), "valid"),
    "Random walk": lambda days: ar(1, days),
}

if __name__ == "__main__":
    data_folder(__doc__)
    print(f"Percent of {PAIRS:,} pairs (the paper's method in brackets), for {LENGTHS} days")
    for name, make in KINDS.items():
        cells = []
        for days in LENGTHS:
            pairs = [(make(days), make(days)) for _ in range(PAIRS)]
            ours, paper = (
                100 * np.mean([spearman(x, y, method).p_value < 0.05 for x, y in pairs])
                for method in ("effective", "paper")
            )
            cells.append(f"{ours:.1f} ({paper:.0f})")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)
