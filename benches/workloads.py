"""The timed work: each row is one question, asked of windrow and of each peer in its own idiom.

A step's answer is a column `x`. `weight` names a column that is multiplied in when answers are
compared, so that right values on the wrong rows do not pass.
"""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

PolarsStep = Callable[[pl.DataFrame, bool], pl.DataFrame]


@dataclass(frozen=True)
class Step:
    name: str
    windrow: str
    polars: PolarsStep
    duckdb: str | None
    weight: str | None = "qty"


def over(value: pl.Expr, key: str) -> PolarsStep:
    """Polars is told when the rows are already in time order; windrow has to find that out."""
    return lambda t, in_order: t.with_columns(x=value.over(key, order_by=None if in_order else "time"))


def by_time(t: pl.DataFrame, in_order: bool, *columns: str) -> pl.DataFrame:
    t = t.select("time", *columns)
    return t.set_sorted("time") if in_order else t.sort("time")


def hopping(t: pl.DataFrame, in_order: bool) -> pl.DataFrame:
    return (
        by_time(t, in_order, "region", "reading")
        .group_by_dynamic("time", every="5m", period="1h", offset="-55m", group_by="region")
        .agg(x=pl.col("reading").mean(), top=pl.col("reading").max())
    )


def sessions(t: pl.DataFrame, in_order: bool) -> pl.DataFrame:
    opens = (pl.col("time").diff() > pl.duration(hours=2)).fill_null(True)
    return (
        by_time(t, in_order, "product", "amount")
        .with_columns(session=opens.cum_sum().over("product"))
        .group_by("product", "session")
        .agg(start=pl.col("time").min(), end=pl.col("time").max(), x=pl.col("amount").max())
    )


def window_sql(call: str, clause: str) -> str:
    return f"select qty, {call} over ({clause}) as x from t"


amount, reading = pl.col("amount"), pl.col("reading")
TWO_MINUTES = pl.duration(minutes=2, time_unit="ms")

STEPS = [
    Step(
        "cumsum, 8 groups",
        "cumsum amount by region order time as x",
        over(amount.cum_sum(), "region"),
        window_sql("sum(amount)", "partition by region order by time rows unbounded preceding"),
    ),
    Step(
        "cumsum, many groups",
        "cumsum amount by customer order time as x",
        over(amount.cum_sum(), "customer"),
        window_sql("sum(amount)", "partition by customer order by time rows unbounded preceding"),
    ),
    Step(
        "lag, many groups",
        "lag amount by customer order time as x",
        over(amount.shift(1), "customer"),
        window_sql("lag(amount)", "partition by customer order by time"),
    ),
    Step(
        "rank by value",
        "rank by product order amount desc as x",
        lambda t, _: t.with_columns(x=amount.rank("min", descending=True).over("product")),
        window_sql("rank()", "partition by product order by amount desc"),
    ),
    Step(
        "mean of 100 rows",
        "rolling avg reading 100 by region order time as x",
        over(reading.rolling_mean(100, min_samples=1), "region"),
        window_sql("avg(reading)", "partition by region order by time rows 99 preceding"),
    ),
    Step(
        "median of 101 rows",
        "rolling median reading 101 by region order time as x",
        over(reading.rolling_median(101, min_samples=1), "region"),
        window_sql("median(reading)", "partition by region order by time rows 100 preceding"),
    ),
    Step(
        "max of 7 days",
        "rolling max reading 7d by product order time as x",
        lambda t, _: t.with_columns(x=reading.rolling_max_by("time", "7d").over("product")),
        window_sql(
            "max(reading)",
            "partition by product order by time range interval '604799999 ms' preceding",
        ),
    ),
    Step(
        "stddev of 1 day, no groups",
        "rolling stddev reading 1d order time as x",
        lambda t, _: t.with_columns(x=reading.rolling_std_by("time", "1d")),
        None,  # DuckDB agrees, but takes over twenty times as long as Polars.
    ),
    Step(
        "exponential mean",
        "ewm reading span 20 by product order time as x",
        over(reading.ewm_mean(span=20), "product"),
        None,
    ),
    Step(
        "top 3 per group",
        "top 3 by customer order reading desc; agg sum(reading) as x",
        lambda t, _: t.group_by("customer").agg(x=reading.top_k(3)).select(pl.col("x").list.sum().sum()),
        "select sum(list_sum(x)) as x from (select max(reading, 3) as x from t group by customer)",
        weight=None,
    ),
    Step(
        "tumbling 5m offset 2m",
        "window time 5m offset 2m by region agg sum(amount) as x, count()",
        lambda t, _: (
            t.group_by("region", (pl.col("time") - TWO_MINUTES).dt.truncate("5m") + TWO_MINUTES)
            .agg(x=amount.sum(), count=pl.len())
            .sort("region", "time")
        ),
        "select region, time_bucket(interval '5m', time, interval '2m') as w,"
        " sum(amount) as x, count(*) as n from t group by all order by region, w",
        weight=None,
    ),
    Step(
        "hopping 1h every 5m",
        "window time 1h every 5m by region agg avg(reading) as x, max(reading)",
        hopping,
        "select region, w - i * interval '5m' as start, sum(s) / sum(n) as x, max(m) as top"
        " from (select region, time_bucket(interval '5m', time) as w, sum(reading) as s,"
        " count(reading) as n, max(reading) as m from t group by all), range(12) as r(i)"
        " group by all order by region, start",
        weight=None,
    ),
    Step(
        "sessions, 2h gap",
        "session time 2h by product agg max(amount) as x",
        sessions,
        "select product, min(time) as opened, max(time) as closed, max(amount) as x from"
        " (select *, sum(opens) over (partition by product order by time rows unbounded preceding)"
        " as s from (select product, time, amount, coalesce(time - lag(time) over"
        " (partition by product order by time) > interval '2h', true)::int as opens from t))"
        " group by product, s",
        weight=None,
    ),
]
