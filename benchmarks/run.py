"""Time hdteach on fresh random data: python benchmarks/run.py [SECTION ...]."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # before NumPy loads

import argparse
from functools import partial

import against_peers
import numpy as np
import shapes
import waits

SECTIONS = {
    "peers": partial(against_peers.least_of_rounds, against_peers.standard),
    "elsewhere": partial(against_peers.least_of_rounds, against_peers.elsewhere),
    "reading": against_peers.reading,
    "tuned": shapes.tuned,
    "shapes": shapes.rows,
    "huge": shapes.huge,
    "import": waits.imports,
    "sliders": waits.sliders,
    "labs": waits.labs,
    "book": waits.book,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; by default all")
    chosen = parser.parse_args().sections or list(SECTIONS)
    if unknown := set(chosen) - set(SECTIONS):
        parser.error(f"no section called {', '.join(unknown)}")
    for section in chosen:
        header = None
        for row in SECTIONS[section](np.random.default_rng()):
            if header != list(row):
                header = list(row)
                print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
            cells = [
                f"{float(f'{v:.3g}'):g}" if isinstance(v, float) else str(v) for v in row.values()
            ]
            print(f"| {' | '.join(cells)} |", flush=True)
