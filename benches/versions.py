#!/usr/bin/env python3
"""What versions cost in time, memory and disk:  python versions.py path/to/windrow [--rows N]

Each line is one run of the real program. Its time is that of the measured statements, from
`--timing`, or of the whole process where the line says so. Memory is the process's peak. Linux only.
"""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

MEGABYTE = 1e6


def write_sales(path: Path, rows: int, edits: int) -> None:
    rng = np.random.default_rng(1)
    qty = rng.integers(1, 50, rows)
    qty[np.linspace(7, rows - 1, edits, dtype=int)] += 1
    columns = {
        "id": np.arange(1, rows + 1),
        "region": "r" + pl.Series(rng.integers(0, 8, rows)).cast(pl.String),
        "customer": "c" + pl.Series(rng.integers(0, rows // 50, rows)).cast(pl.String),
        "qty": qty,
        "amount": rng.integers(1, 200_000, rows) / 100,
    }
    pl.DataFrame(columns).write_csv(path)


@dataclass
class Bench:
    windrow: Path
    folder: Path

    def stored_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.folder.glob("ws/**/*") if file.is_file())

    def measure(self, name: str, setup: list[str], measured: list[str], cap: int | None = None) -> None:
        """With nothing in `measured`, the whole process is timed. `cap` is a limit as of `ulimit -d`."""

        def limit() -> None:
            if cap is not None:
                resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))

        stored, start = self.stored_bytes(), time.perf_counter()
        process = subprocess.Popen(
            [self.windrow, "--timing", "--quiet", "-c", "; ".join([*setup, *measured, "show 20"])],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=limit,
        )
        report = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            raise SystemExit(f"{name}: {report[-500:]}")
        if measured:
            seconds = sum(float(line.split("\t")[1]) for line in report.splitlines()[len(setup) :])
        peak, disk = usage.ru_maxrss * 1024 / MEGABYTE, (self.stored_bytes() - stored) / MEGABYTE
        print(f"| {name} | {seconds * 1000:,.1f} | {peak:,.0f} | {disk:+,.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("windrow", type=Path)
    parser.add_argument("--rows", type=int, default=10_000_000)
    given = parser.parse_args()
    rows = given.rows
    load, attach, changes = ["load sales.csv"], ["workspace ws"], ["changes since statement 1"]
    updates = [f"update qty = 0 where id = {n * (rows // 100)}" for n in range(1, 101)]
    print(f"{rows:,} rows, five columns; a column of numbers is {8 * rows / MEGABYTE:.0f} MB\n")
    print("| work | ms | peak memory, MB | disk, MB |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(given.windrow.resolve(), Path(folder))

        def export(edits: int) -> None:
            # In a process of its own, since a child's peak memory starts from its parent's size.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_sales, bench.folder / "sales.csv", rows, edits).result()

        export(0)
        bench.measure("load", [], load)
        bench.measure("50 added columns", load, [f"let c{n} = qty + {n}" for n in range(50)])
        bench.measure("100 one-row updates", load, updates)
        bench.measure("`changes` over them", load + updates, changes)
        bench.measure("`at`, then `undo 100`", load + updates, ["at statement 50", "table sales", "undo 100"])
        bench.measure("`changes` after a sort", [*load, "sort amount"], changes)
        replaced, cap = ["let qty = qty + 1"] * 60, 300 * rows
        bench.measure(
            f"a column replaced 60 times, under a cap of {cap / MEGABYTE:,.0f} MB", load, replaced, cap
        )
        bench.measure("`at` a version that has left memory", load + replaced, ["at statement 5"], cap)
        bench.measure("load into a workspace", attach, load)
        bench.measure("100 one-row updates there", attach, updates)
        bench.measure("open it and show 20 rows (whole process)", attach, [])
        bench.measure("`changes` over the updates", attach, changes)
        bench.measure("load the unchanged file", attach, load)
        export(100)
        bench.measure("load the file with 100 rows changed", attach, load)
        bench.measure("`changes` between the two files", attach, changes)
        bench.measure("`prune` the older", attach, ["prune before statement 102"])


if __name__ == "__main__":
    main()
