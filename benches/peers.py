#!/usr/bin/env python3
"""Time windrow beside Polars, DuckDB and PyArrow on the same rows, and check that they agree.

    benches/run [--rows N] [--seed N] [--only WORD] [--rough]

Each figure is the best of `--runs`. A ratio is the fastest peer's time over windrow's.
Steps run on a table already in memory; windrow starts afresh for each, so nothing is cached,
and reports its own time with `--timing`. Polars gets the better of text and categorical keys.
Jobs go from file to answer: windrow as a whole process, the peers without Python's start-up.
"""

import argparse
import math
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow.csv
from workloads import STEPS, Step

TIME_FORMAT = "%Y-%m-%d %H:%M:%S%.3f"
REGIONS = ["North", "South", "East", "West", "Central", "Islands", "Overseas", "Online"]


@dataclass
class Result:
    kind: str
    name: str
    ours: float | None
    peers: dict[str, float]

    @property
    def ratio(self) -> float | None:
        return None if self.ours is None else min(self.peers.values()) / self.ours


# Runs a command and prints its peak memory in KiB, from a parent too small to count.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""

EAGER_JOB = f"""
import sys, polars as pl
table = pl.read_csv(sys.argv[1])
table = table.with_columns(pl.col("time").str.to_datetime({TIME_FORMAT!r}, time_unit="ms", cache=False))
table.with_columns(x=pl.col("amount").cum_sum().over("region", order_by="time")).write_csv(sys.argv[2])
"""


def peak_gib(command: list[object]) -> float:
    return int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *map(str, command)])) / 2**20


class WindrowFailed(Exception):
    pass


def sales(rows: int, seed: int) -> pl.DataFrame:
    """A year of sales in time order. No two times are equal, so every engine has one answer."""
    rng = np.random.default_rng(seed)
    gaps = rng.integers(1, 2 * 366 * 86_400_000 // rows, rows)

    def pick(values: list[str]) -> pl.Series:
        return pl.Series(values).gather(rng.integers(0, len(values), rows))

    return pl.DataFrame(
        {
            "time": pl.Series(1_704_067_200_000 + gaps.cumsum()).cast(pl.Datetime("ms")),
            "region": pick(REGIONS),
            "product": pick([f"sku-{i:04d}" for i in range(1000)]),
            "customer": pick([f"c{i:07d}" for i in range(rows // 50)]),
            "qty": rng.integers(1, 50, rows),
            "amount": rng.integers(1, 200_000, rows) / 100,
            "reading": rng.normal(20, 5, rows),
        }
    )


def roughened(table: pl.DataFrame, seed: int) -> pl.DataFrame:
    """With 3,000 long skewed products, an e-mail address for every ten rows, and 3% nulls in the measures."""
    rng, rows = np.random.default_rng(seed), table.height
    products = pl.Series(
        [f"{i * 7919 % 10007} Flat-pack wardrobe, oak veneer, model {i}" for i in range(3000)]
    )
    names = ["ana", "bo", "chidi", "dmitri", "eszter", "farid", "guadalupe"]
    addresses = pl.Series([f"{names[i % 7]}.{i}@mail{i % 50}.example" for i in range(rows // 10)])
    table = table.with_columns(
        pl.when(pl.Series(rng.random(rows) >= 0.03)).then(name) for name in ("amount", "reading")
    )
    return table.with_columns(
        product=products.gather((rng.zipf(1.3, rows) - 1) % len(products)),
        customer=addresses.gather(rng.integers(0, len(addresses), rows)),
        # The engines differ on what a null's own row gets, so it has no weight when answers are compared.
        qty=pl.when(pl.col("amount").is_null() | pl.col("reading").is_null()).then(0).otherwise("qty"),
    )


def scan_csv(path: Path) -> pl.LazyFrame:
    """Polars parses times several times faster after reading than while reading."""
    return pl.scan_csv(path).with_columns(
        pl.col("time").str.to_datetime(TIME_FORMAT, time_unit="ms", cache=False)
    )


@dataclass
class Bench:
    windrow: str | None
    runs: int
    only: str
    folder: Path

    def __post_init__(self) -> None:
        self.db = duckdb.connect(config={"autoinstall_known_extensions": False})
        self.db.execute("set enable_progress_bar = false")

    def rounds(self) -> Iterator[int]:
        """Every run writes a new file, so that no one pays for replacing an old one."""
        for number in range(self.runs):
            for old in self.folder.glob("out.*"):
                old.unlink()
            yield number

    def best(self, work: Callable[[], object]) -> float:
        times = []
        for _ in self.rounds():
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
        return min(times)

    def sql(self, statement: str) -> float:
        return self.best(lambda: self.db.execute(statement).fetchall())

    def call(self, path: Path, commands: str, form: str = "csv") -> tuple[list[float], str]:
        """Returns each statement's seconds, the load first, and the last line of output."""
        done = subprocess.run(
            [str(self.windrow), str(path), "--timing", "--format", form, "-c", commands],
            capture_output=True,
            text=True,
        )
        if done.returncode != 0:
            raise WindrowFailed(done.stderr.strip())
        lines = [line.split("\t") for line in done.stderr.splitlines()]
        seconds = [float(line[1]) for line in lines if line[0] == "timing"]
        return seconds, done.stdout.strip().rpartition("\n")[2]

    def ours(self, measure: Callable[[], float]) -> float | None:
        if self.windrow is None:
            return None
        try:
            return min(measure() for _ in self.rounds())
        except WindrowFailed as failure:
            print(f"windrow: {failure}", file=sys.stderr)
            return None

    def step(self, step: Step, table: pl.DataFrame, path: Path, in_order: bool, shape: str = "") -> Result:
        coded = table.with_columns(pl.col(pl.String).cast(pl.Categorical))
        peers = {"polars": min(self.best(lambda t=t: step.polars(t, in_order)) for t in (table, coded))}
        answer = step.polars(table, in_order)
        weight = pl.col(step.weight) if step.weight else pl.lit(1)
        want = (answer.height, answer.select((pl.col("x").cast(pl.Float64) * weight).sum()).item())
        digest = f"count(), sum(x * {step.weight or 1})"

        def agrees(got: tuple) -> bool:
            return int(got[0]) == want[0] and math.isclose(float(got[1]), want[1], rel_tol=1e-8)

        if step.duckdb:
            peers["duckdb"] = self.sql(f"create or replace temp table r as {step.duckdb}")
            got = self.db.execute(f"select {digest} from r").fetchall()[0]
            assert agrees(got), f"{step.name}: DuckDB {got}, Polars {want}"

        def measure() -> float:
            seconds, last = self.call(path, f"{step.windrow}; agg {digest}")
            if not agrees(tuple(last.split(","))):
                raise WindrowFailed(f"{step.name}: answered {last}, the peers {want}")
            return sum(seconds[1:-1])

        name = f"{step.name} ({shape or ('in order' if in_order else 'shuffled')})"
        return Result("wide" if shape else "step", name, self.ours(measure), peers)

    def files(self, table: pl.DataFrame, path: Path) -> Iterator[Result]:
        parquet, out = self.folder / "in.parquet", self.folder / "out"
        table.write_parquet(parquet, compression="zstd")
        touch = "agg max(time), max(region), max(product), max(customer), sum(qty), sum(amount), sum(reading)"

        def load(source: Path) -> float:
            return self.call(source, touch)[0][0]

        def save(target: str) -> float:
            return self.call(path, f"save '{target}'")[0][1]

        def job(commands: str) -> float:
            start = time.perf_counter()
            self.call(path, commands)
            return time.perf_counter() - start

        running = pl.col("amount").cum_sum().over("region", order_by="time")
        running_sql = "sum(amount) over (partition by region order by time rows unbounded preceding)"
        rows: list[tuple[str, str, Callable[[], float], dict[str, Callable[[], object] | str]]] = [
            ("load", "load CSV", lambda: load(path), {
                "polars": lambda: scan_csv(path).collect(),
                "duckdb": f"create or replace temp table r as from read_csv('{path}')",
                "pyarrow": lambda: pyarrow.csv.read_csv(path),
            }),
            ("file", "load Parquet", lambda: load(parquet), {
                "polars": lambda: pl.read_parquet(parquet),
                "duckdb": f"create or replace temp table r as from '{parquet}'",
            }),
            ("file", "save CSV", lambda: save(f"{out}.csv"), {
                "polars": lambda: table.write_csv(f"{out}.csv"),
                "duckdb": f"copy t to '{out}.csv'",
            }),
            ("file", "save Parquet", lambda: save(f"{out}.parquet"), {
                "polars": lambda: table.write_parquet(f"{out}.parquet"),
                "duckdb": f"copy t to '{out}.parquet'",
            }),
            ("job", "CSV to cumsum to CSV", lambda: job(
                f"cumsum amount by region order time; save '{out}.csv'"
            ), {
                "polars": lambda: scan_csv(path).with_columns(x=running).sink_csv(f"{out}.csv"),
                "duckdb": f"copy (select *, {running_sql} from read_csv('{path}')) to '{out}.csv'",
            }),
            ("job", "CSV to hourly sums", lambda: job("window time 1h by region agg sum(amount)"), {
                "polars": lambda: scan_csv(path)
                .group_by("region", pl.col("time").dt.truncate("1h"))
                .agg(pl.col("amount").sum())
                .sort("region", "time")
                .collect(),
                "duckdb": "create or replace temp table r as select region, time_bucket(interval"
                f" '1h', time), sum(amount) from read_csv('{path}') group by all order by all",
            }),
        ]  # fmt: skip
        for kind, name, measure, peers in rows:
            if self.only in f"{kind} {name}":
                times = {
                    peer: self.sql(work) if isinstance(work, str) else self.best(work)
                    for peer, work in peers.items()
                }
                yield Result(kind, name, self.ours(measure), times)

    def others(self, table: pl.DataFrame, path: Path) -> Iterator[Result]:
        """The rows whose yardstick is not a peer's time for the same work."""
        if self.windrow is None:
            return
        if self.only in "again second window":
            both = "cumsum amount by customer order time; cumsum qty by customer order time; agg count()"
            runs = [self.call(path, both)[0] for _ in self.rounds()]
            first, second = (min(run[statement] for run in runs) for statement in (1, 2))
            yield Result("again", "a second window on the same keys", second, {"the first": first})
        if self.only in "memory peak":
            out = self.folder / "out.csv"
            job = f"cumsum amount by region order time; save '{out}' overwrite"
            ours, eager = (
                peak_gib(command)
                for command in ([self.windrow, path, "-c", job], [sys.executable, "-c", EAGER_JOB, path, out])
            )
            yield Result("memory", "peak GiB, CSV to cumsum to CSV", ours, {"polars": eager})
        if self.only in "start small file" and shutil.which("mlr"):
            small = self.folder / "small.csv"
            table.head(20).write_csv(small, datetime_format=TIME_FORMAT)
            ours, miller = (
                min(self.best(lambda c=command: subprocess.check_output(c)) for _ in range(10))
                for command in ([self.windrow, small, "-c", "show"], ["mlr", "--csv", "cat", small])
            )
            yield Result("start", "start, load 20 rows and print", ours, {"Miller": miller})

    def share(self, table: pl.DataFrame) -> Path:
        """Gives DuckDB the table as `t`, and windrow a file of it."""
        path = self.folder / "sales.csv"
        table.write_csv(path, datetime_format=TIME_FORMAT)
        self.db.register("source", table)
        self.db.execute("create or replace table t as from source")
        return path

    def run(self, table: pl.DataFrame) -> Iterator[Result]:
        for in_order in (True, False):
            if not in_order:
                table = table.sample(fraction=1, shuffle=True, seed=1)
            path = self.share(table)
            for step in STEPS:
                if self.only in f"step {step.name}":
                    yield self.step(step, table, path, in_order)
        yield from self.files(table, path)
        yield from self.others(table, path)


# The least ratio for every row of a kind, and for the geometric mean of the steps.
TARGETS = {"step": 3, "load": 2, "job": 2, "again": 2, "file": 1, "memory": 1, "start": 1, "wide": 1}
TARGETS["series"] = 3
COLUMNS = ("polars", "duckdb", "pyarrow")
STEP_MEAN_TARGET = 7.0


def report(results: Iterator[Result]) -> bool:
    """Prints a Markdown table as results arrive, and says whether every target is met."""
    print("| work | windrow s | Polars s | DuckDB s | PyArrow s | ratio |\n|---|--:|--:|--:|--:|--:|")
    short, step_ratios = [], []
    for result in results:
        times = [result.ours, *map(result.peers.get, COLUMNS)]
        others = "".join(f" ({peer}: {t:.3f})" for peer, t in result.peers.items() if peer not in COLUMNS)
        cells = " | ".join("" if t is None else f"{t:.{3 if t >= 0.01 else 5}f}" for t in times)
        ratio = result.ratio
        print(f"| {result.name}{others} | {cells} | {f'{ratio:.1f}' if ratio else ''} |", flush=True)
        if ratio is None or ratio < TARGETS[result.kind]:
            short.append(result.name)
        if ratio and result.kind == "step":
            step_ratios.append(ratio)
    mean = statistics.geometric_mean(step_ratios) if step_ratios else None
    summary = f"steps {mean:.1f}x (geometric mean); " if mean else ""
    print(f"\n{summary}{len(short)} short of target: {'; '.join(short) or 'none'}")
    return not short and (mean is None or mean >= STEP_MEAN_TARGET)


def main(run: Callable[[Bench, pl.DataFrame], Iterator[Result]] = Bench.run) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("windrow", nargs="?", help="a release build; without it, only the peers run")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", help="a kind (step, load, file, job) or part of a name")
    parser.add_argument("--rough", action="store_true", help="long skewed keys, e-mail addresses and nulls")
    args = parser.parse_args()
    table = sales(args.rows, args.seed)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.windrow, args.runs, args.only, Path(folder))
        return 0 if report(run(bench, roughened(table, args.seed) if args.rough else table)) else 1


if __name__ == "__main__":
    sys.exit(main())
