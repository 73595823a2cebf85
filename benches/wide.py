#!/usr/bin/env python3
"""Time every other feature, and other shapes of data, as `peers.py` times the headline rows.

A sort, filter or join in windrow is a row map, and moves values only when they are read. Those
rows end in `schema`, which reads every column, so that they do the same work as the peers.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from peers import Bench, Result, main
from terminal import SEATS
from workloads import STEPS, Step, amount, over, reading, window_sql

qty, time = pl.col("qty"), pl.col("time")
ROWS = "rows unbounded preceding"


def with_other_keys(table: pl.DataFrame) -> pl.DataFrame:
    rng, rows = np.random.default_rng(7), table.height
    pages = pl.Series(
        [f"https://shop.example/catalogue/items/by-number/{i:06d}/details" for i in range(20_000)]
    )
    return table.with_columns(
        skewed=pl.Series(np.minimum(rng.zipf(1.3, rows), 10**6)),
        device=pl.Series(rng.integers(0, max(rows // 5, 1), rows) * 7919),
        page=pages.gather(rng.integers(0, len(pages), rows)),
        sparse=pl.when(pl.Series(rng.random(rows) < 0.3)).then(reading),
    )


def running_total(name: str, *keys: str) -> Step:
    by = ", ".join(keys)
    return Step(
        f"cumsum, {name}",
        f"cumsum amount {by and 'by'} {by} order time as x",
        lambda t, in_order: t.with_columns(
            x=amount.cum_sum()
            if in_order and not keys
            else amount.cum_sum().over(keys or pl.lit(1), order_by=None if in_order else "time")
        ),
        window_sql("sum(amount)", f"{by and 'partition by'} {by} order by time {ROWS}"),
    )


def table_step(
    name: str,
    windrow: str,
    polars: Callable[[pl.DataFrame], pl.DataFrame],
    duckdb: str | None,
    weight: str | None = None,
) -> Step:
    return Step(name, windrow, lambda t, _: polars(t), duckdb, weight)


def moving(
    name: str, function: str, polars: pl.Expr, rows: int, key: str = "region", column: str = "reading"
) -> Step:
    return Step(name, f"rolling {function} {column} {rows} by {key} order time as x", over(polars, key), None)


SHAPES = [
    running_total("one group"),
    running_total("skewed keys", "skewed"),
    running_total("long text keys", "page"),
    running_total("three keys", "region", "product", "qty"),
    running_total("a million groups", "device"),
    moving("mean of 10 rows, a million groups", "avg", reading.rolling_mean(10, min_samples=1), 10, "device"),
    moving("mean of 100,000 rows", "avg", reading.rolling_mean(100_000, min_samples=1), 100_000),
    moving(
        "mean of 100 rows, 70% null",
        "avg",
        pl.col("sparse").rolling_mean(100, min_samples=1),
        100,
        column="sparse",
    ),
    moving("median of 10 rows", "median", reading.rolling_median(10, min_samples=1), 10),
    moving(
        "p95 of 100,000 rows",
        "p95",
        reading.rolling_quantile(0.95, "linear", 100_000, min_samples=1),
        100_000,
    ),
]

FEATURES = [
    Step(
        "over: share of the group",
        "let x = amount / sum(amount) over (by product)",
        lambda t, _: t.with_columns(x=amount / amount.sum().over("product")),
        "select qty, amount / sum(amount) over (partition by product) as x from t",
    ),
    Step(
        "over: ties share a total",
        "let x = sum(amount) over (by region order qty)",
        lambda t, _: t.join(
            t.group_by("region", "qty")
            .agg(x=amount.sum())
            .with_columns(pl.col("x").cum_sum().over("region", order_by="qty")),
            on=["region", "qty"],
            maintain_order="left",
        ),
        window_sql("sum(amount)", "partition by region order by qty"),
    ),
    Step(
        "over: 10 rows each side, less this one",
        "let x = sum(qty) over (by region order time rows between 10 preceding and 10 following exclude current row)",
        over(qty.rolling_sum(21, center=True, min_samples=1) - qty, "region"),
        None,
    ),
    Step(
        "fill from the last value",
        "fill sparse prev by product order time; rename sparse as x",
        over(pl.col("sparse").forward_fill(), "product"),
        window_sql("last_value(sparse ignore nulls)", f"partition by product order by time {ROWS}"),
    ),
    table_step(
        "agg of whole columns",
        "agg sum(amount) as x, avg(reading), max(qty), count()",
        lambda t: t.select(reading.mean(), qty.max(), pl.len(), x=amount.sum()),
        "select sum(amount) x, avg(reading), max(qty), count(*) from t",
    ),
    table_step(
        "median of a whole column",
        "agg median(reading) as x",
        lambda t: t.select(x=reading.median()),
        "select median(reading) x from t",
    ),
    table_step(
        "agg by 1,000 keys",
        "agg sum(amount) as x, avg(reading), max(qty), count() by product",
        lambda t: (
            t.group_by("product").agg(reading.mean(), qty.max(), pl.len(), x=amount.sum()).sort("product")
        ),
        "select product, sum(amount) x, avg(reading), max(qty), count(*) from t group by all order by 1",
    ),
    table_step(
        "agg by a million keys",
        "agg sum(amount) as x, count() by device",
        lambda t: t.group_by("device").agg(pl.len(), x=amount.sum()).sort("device"),
        "select device, sum(amount) x, count(*) from t group by all order by 1",
    ),
    table_step(
        "quantiles by group",
        "agg p95(reading) as x by product",
        lambda t: t.group_by("product").agg(x=reading.quantile(0.95, "linear")).sort("product"),
        "select product, quantile_cont(reading, 0.95) x from t group by all order by 1",
    ),
    table_step(
        "distinct counts by group",
        "agg count_distinct(customer) as x by region",
        lambda t: t.group_by("region").agg(x=pl.col("customer").n_unique()).sort("region"),
        "select region, count(distinct customer) x from t group by all order by 1",
    ),
    table_step(
        "daily sums, no groups",
        "window time 1d agg sum(amount) as x",
        lambda t: t.group_by(time.dt.truncate("1d")).agg(x=amount.sum()).sort("time"),
        "select date_trunc('day', time), sum(amount) x from t group by all order by 1",
    ),
    table_step(
        "monthly sums",
        "window time 1mo by region agg sum(amount) as x",
        lambda t: t.group_by("region", time.dt.truncate("1mo")).agg(x=amount.sum()).sort("region", "time"),
        "select region, date_trunc('month', time), sum(amount) x from t group by all order by 1, 2",
    ),
    table_step(
        "daily sums in a zone",
        "zone time UTC; zone time Europe/Madrid; window time 1d agg sum(amount) as x",
        lambda t: (
            t.group_by(
                time.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Madrid").dt.truncate("1d")
            )
            .agg(x=amount.sum())
            .sort("time")
        ),
        None,
    ),
    table_step(
        "label rows with 5m windows",
        "window time 5m; rename qty as x",
        lambda t: t.with_columns(start=time.dt.truncate("5m"), x=qty).with_columns(
            end=pl.col("start") + pl.duration(minutes=5, time_unit="ms")
        ),
        None,
    ),
    table_step(
        "1m windows, empty ones filled",
        "window time 1m agg sum(amount) as x fill 0",
        lambda t: (
            t.group_by(time.dt.truncate("1m"))
            .agg(x=amount.sum())
            .sort("time")
            .upsample("time", every="1m")
            .fill_null(0)
        ),
        None,
    ),
    table_step(
        "sort by two keys",
        "sort product, amount desc; rename qty as x; schema",
        lambda t: t.sort("product", "amount", descending=[False, True], maintain_order=True).rename(
            {"qty": "x"}
        ),
        "select * rename (qty as x) from t order by product, amount desc",
    ),
    table_step(
        "filter",
        "filter amount > 1000 and region <> 'North'; rename qty as x; schema",
        lambda t: t.filter((amount > 1000) & (pl.col("region") != "North")).rename({"qty": "x"}),
        "select * rename (qty as x) from t where amount > 1000 and region <> 'North'",
    ),
    table_step(
        "arithmetic",
        "let x = amount * qty + reading",
        lambda t: t.with_columns(x=amount * qty + reading),
        None,
        "qty",
    ),
    table_step(
        "top 10",
        "top 10 order reading desc; rename reading as x; schema",
        lambda t: t.top_k(10, by="reading").rename({"reading": "x"}),
        "select * rename (reading as x) from t order by reading desc limit 10",
    ),
    table_step(
        "distinct rows",
        "distinct customer, region; rename qty as x; schema",
        lambda t: t.unique(["customer", "region"], keep="first", maintain_order=True).rename({"qty": "x"}),
        None,
    ),
    table_step(
        "join a summary",
        "agg sum(qty) as x by customer into totals; table sales; join totals on customer; schema",
        lambda t: t.join(
            t.group_by("customer").agg(x=qty.sum()), on="customer", how="left", maintain_order="left"
        ),
        "from t left join (select customer, sum(qty) x from t group by all) using (customer)",
        "qty",
    ),
    table_step(
        "as-of join",
        "filter qty = 1 into quotes; table quotes; select region, time, reading as x; table sales; join quotes on region asof time; schema",
        lambda t: (
            t.select("time", "region", "qty")
            .sort("time")
            .join_asof(
                t.filter(qty == 1).select("time", "region", x=reading).sort("time"),
                on="time",
                by="region",
                check_sortedness=False,
            )
        ),
        None,
        "qty",
    ),
    table_step(
        "pivot",
        "pivot region sum(amount) by product; rename North as x",
        lambda t: (
            t.pivot("region", index="product", values="amount", aggregate_function="sum")
            .sort("product")
            .rename({"North": "x"})
        ),
        "select * rename (North as x) from (pivot t on region using sum(amount) group by product) order by product",
    ),
]


def looks(bench: Bench, table: pl.DataFrame) -> Iterator[Result]:
    """Work whose answers differ in form between the engines, and are checked by the tests instead."""
    path, ids = bench.share(table), table.with_row_index()
    edited = ids.with_columns(amount=pl.when(qty == 7).then(amount + 1).otherwise(amount))

    def changes() -> str:
        differ = ids["amount"] != edited["amount"]
        both = pl.concat([ids.filter(differ), edited.filter(differ)])
        return both.sort("index", maintain_order=True).write_csv()

    def extremes() -> pl.DataFrame:
        return table.group_by(time.dt.truncate("2d")).agg(low=reading.min(), high=reading.max())

    rows = [
        (
            "describe",
            "describe",
            lambda: (table.describe(percentiles=[0.5]), table.select(pl.all().n_unique())),
        ),
        ("freq", "freq page", lambda: table["page"].value_counts(sort=True)),
        ("changes", "update amount = amount + 1 where qty = 7; changes since statement 1", changes),
        ("plot", "plot reading over time", extremes),
        (
            "distinct counts of 1,000 rows",
            "rolling count_distinct product 1000 order time; agg count()",
            None,
        ),
    ]
    for name, commands, polars in rows:
        if bench.only in f"wide {name}":
            sql = window_sql("count(distinct product)", "order by time rows 999 preceding")
            peers = (
                {"polars": bench.best(polars)}
                if polars
                else {"duckdb": bench.sql(f"select sum(x) from ({sql})")}
            )
            # As CSV, a plot is every one of its points.
            at, form = -1 if polars else -2, "grid" if name == "plot" else "csv"
            ours = bench.ours(lambda c=commands, at=at, form=form: bench.call(path, c, form)[0][at])
            yield Result("wide", name, ours, peers)


def typed(bench: Bench, table: pl.DataFrame) -> Iterator[Result]:
    """From Enter until the answer is drawn, against Polars computing the same and printing it."""
    for name, rows in (("", table), (", 1,000 rows", table.head(1000))):
        for seat in SEATS:
            if bench.only in f"wide typed {seat.name}{name}":
                path, step = bench.share(rows), STEPS[0]
                coded = rows.with_columns(pl.col(pl.String).cast(pl.Categorical))
                polars = bench.best(lambda t=coded, s=step: str(s.polars(t, False)))
                ours = bench.ours(lambda at=seat, f=path, s=step: at.time(bench.windrow, f, s.windrow))
                yield Result("wide", f"cumsum {seat.name}{name}", ours, {"polars": polars})


def formats(bench: Bench, table: pl.DataFrame) -> Iterator[Result]:
    part = table.head(table.height // 5)
    wide = pl.DataFrame({f"c{i}": np.arange(table.height // 500) * i % 9973 for i in range(1000)})
    rows = [
        ("Arrow", "arrow", table, pl.read_ipc, pl.DataFrame.write_ipc),
        ("JSON Lines", "jsonl", part, pl.read_ndjson, pl.DataFrame.write_ndjson),
        ("JSON", "json", part, pl.read_json, pl.DataFrame.write_json),
        ("gzipped CSV", "csv.gz", part, pl.read_csv, lambda t, to: t.write_csv(to, compression="gzip")),
        ("1,000 columns", "csv", wide, pl.read_csv, pl.DataFrame.write_csv),
    ]
    for name, suffix, data, read, write in rows:
        if bench.only in f"wide file {name}":
            source, out = bench.folder / f"in.{suffix}", bench.folder / f"out.{suffix}"
            write(data, source)
            for verb, statement, peer in (
                ("load", 0, lambda r=read, s=source: r(s)),
                ("save", 1, lambda w=write, d=data, o=out: w(d, o)),
            ):
                ours = bench.ours(lambda s=source, o=out, at=statement: bench.call(s, f"save '{o}'")[0][at])
                yield Result("wide", f"{verb} {name}", ours, {"polars": bench.best(peer)})


def run(bench: Bench, table: pl.DataFrame) -> Iterator[Result]:
    table = with_other_keys(table)
    shuffled = table.sample(fraction=1, shuffle=True, seed=1)
    jitter = np.arange(table.height) + np.random.default_rng(3).integers(0, 200, table.height)
    usual = [STEPS[0], STEPS[4], STEPS[10]]
    thousand = [replace(step, duckdb=None) for step in usual]
    for shape, rows, steps in [
        ("in order", table, SHAPES + FEATURES),
        ("shuffled", shuffled, SHAPES + FEATURES),
        ("nearly sorted", table[np.argsort(jitter)], usual),
        ("reversed", table.reverse(), usual),
        ("1,000 rows", shuffled.head(1000), thousand),
    ]:
        if steps := [step for step in steps if bench.only in f"wide {step.name} ({shape})"]:
            path = bench.share(rows)
            yield from (bench.step(step, rows, path, shape == "in order", shape) for step in steps)
    yield from looks(bench, shuffled)
    yield from typed(bench, shuffled)
    yield from formats(bench, shuffled)


if __name__ == "__main__":
    sys.exit(main(run))
