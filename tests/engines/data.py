"""The files that the cases read: small, seeded, and full of ties, nulls and times before 1970."""

import csv
import datetime as dt
import gzip
import json
import random
from pathlib import Path
from typing import Any

from answers import Windrow

WORDS = [
    "Ann",
    "ann",
    "Zoë",
    "it's",
    'say "hi"',
    "a%b_c",
    " pad ",
    "x\\y",
    "Straße",
    "id-42",
    "a,b",
    "${x}",
    "NA",
]
ODD_NAMES = [
    "order",
    "Unit Price ($)",
    'a"b',
    "x.y",
    "it's",
    "`tick`",
    "日付",
    "-- /*",
    "${v}",
    "a\\b",
]


def write(path: Path, names: list[str], rows: list[list[Any]], separator: str = ",") -> None:
    """Text is quoted only where it must be: at its ends' spaces, and when empty."""

    def cell(value: Any) -> str:
        text = "" if value is None else str(value)
        needs_quotes = value == "" or text != text.strip() or any(mark in text for mark in f'{separator}"\n')
        return '"' + text.replace('"', '""') + '"' if needs_quotes else text

    path.parent.mkdir(exist_ok=True)
    path.write_text(
        "".join(separator.join(map(cell, row)) + "\n" for row in [names, *rows]), encoding="utf-8"
    )


def main_rows(rng: random.Random, count: int) -> list[list[Any]]:
    def some(value: Any) -> Any:
        return None if rng.random() < 0.15 else value

    return [
        [
            number,
            some(rng.choice(["a", "B", "é"])),
            some(rng.choice([1, 2])),
            some(rng.randint(-3, 6)),
            some(rng.randint(-9, 20)),
            some(f"{rng.randint(-400, 900) * 5 / 100:.2f}"),
            some(f"{rng.uniform(-5, 9):.15e}"),
            some(rng.choice(["true", "false"])),
            some(rng.choice(WORDS)),
            some(
                dt.date(1969, 10, 31)
                + dt.timedelta(days=rng.choice([0, 30, 31, 61, 92]) + rng.choice([0, 0, 1, 2, 28]))
            ),
            some(
                dt.datetime(1969, 12, 31, 22)
                + dt.timedelta(minutes=rng.randint(0, 40) * 5, seconds=rng.choice([0, 0, 7.25]))
            ),
            some(rng.randint(-12, 12) * 500),
        ]
        for number in range(1, count + 1)
    ]


def make(windrow: Windrow) -> None:
    rng, folder = random.Random(7), windrow.folder
    names, rows = ["i", "g", "h", "k", "v", "p", "f", "b", "s", "d", "t", "ms"], main_rows(rng, 60)
    write(folder / "t.csv", names, rows)
    write(folder / "t.tsv", names, rows, "\t")
    write(folder / "it's [1] $x.csv", names, rows[:9], ";")
    write(folder / "more.csv", ["i", "g", "v", "extra"], [[100, "z", "1.5", "new"], [101, None, None, None]])
    (folder / "t.csv.gz").write_bytes(gzip.compress((folder / "t.csv").read_bytes()))
    # Spark reads the largest file first, unless it is told otherwise.
    for part, (start, end) in enumerate([(0, 5), (5, 45), (45, 60)]):
        write(folder / f"parts/{part}.csv", names, rows[start:end])
        windrow.run(f"load t.csv; head {end}; tail {end - start}; save parts/{part}.parquet")
    windrow.run("load t.csv; save t.parquet; save t.arrow")
    records = [{"i": row[0], "g": row[1], "v": row[4], "d": row[9] and str(row[9])} for row in rows]
    (folder / "t.json").write_text(json.dumps(records))
    (folder / "t.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))

    quotes = [[row[1], row[3], row[10], row[0] * 10, row[8]] for row in main_rows(rng, 30)]
    write(folder / "quotes.csv", ["g", "k", "t", "quote", "s"], quotes)
    write(folder / "odd.csv", ODD_NAMES, [[rng.randint(1, 3) for _ in ODD_NAMES] for _ in range(8)])
    write(folder / "texts.csv", ["i", "s"], [[1, ""], [2, None], [3, "two\nlines"], [4, "x"]])
    write(folder / "big.csv", ["v"], [[5 * 10**18], [5 * 10**18], [-7]])
    write(
        folder / "nan.csv",
        ["i", "f"],
        [[1, "1e0"], [2, "inf"], [3, "NaN"], [4, None], [5, "-inf"], [6, "2e0"]],
    )
    write(
        folder / "nanos.csv",
        ["t", "v"],
        [[f"2024-01-01 00:00:00.000000{n}", n] for n in (749, 250, 251, 999)],
    )
    with (folder / "untidy.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows(
            [["Report"], ["day", "v"], ["31.01.2024", "1,5"], ["01.02.2024", "2,5"]]
        )

    # Around both of Madrid's clock changes in 2022, as instants and as bare clock readings.
    changes = [dt.datetime(2022, 3, 27, 1), dt.datetime(2022, 10, 30, 1)]
    times = [
        rng.choice(changes) + dt.timedelta(days=rng.choice([-1, 0, 0, 1]), minutes=30 * rng.randint(-5, 5))
        for _ in range(60)
    ]
    zoned = [[rng.choice("ab"), f"{time}Z", time, f"{time}+05:30", rng.randint(1, 9)] for time in times]
    write(folder / "zoned.csv", ["g", "t", "local", "india", "v"], [*zoned, ["a", None, None, None, 1]])
