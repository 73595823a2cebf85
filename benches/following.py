"""Times following: a line's way to the screen, the lines a second, long runs, idling, and a count beside lnav.

Reads /proc, so it needs Linux. lnav is Debian's.
"""

import argparse
import itertools
import os
import pty
import random
import select
import shutil
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

JOB = "window 1m by path agg count(), p95(bytes)"
START = 1_704_067_200
LINES_A_SECOND = 1000
STAMP = "DD/Mmm/YYYY:HH:MM"


def minute_of_lines() -> bytes:
    """With STAMP in place of the minute."""
    pick = random.Random(1)
    return "".join(
        f"10.0.{pick.randrange(4)}.{pick.randrange(256)} - - [{STAMP}:{row // LINES_A_SECOND:02} +0000]"
        f' "GET /api/item{pick.randrange(50)}?q={pick.randrange(10**6)} HTTP/1.1"'
        f' {pick.choice([200] * 8 + [404, 500])} {pick.randrange(10**5)} "-" "Mozilla/5.0 (X11; Linux x86_64)"\n'
        for row in range(60 * LINES_A_SECOND)
    ).encode()


MINUTE = minute_of_lines()
LINES = 60 * LINES_A_SECOND


def stamp(minute: int) -> bytes:
    return datetime.fromtimestamp(START + 60 * minute, UTC).strftime("%d/%b/%Y:%H:%M").encode()


def minutes(first: int, last: int) -> Iterator[bytes]:
    return (MINUTE.replace(STAMP.encode(), stamp(minute)) for minute in range(first, last))


def usage(pid: int) -> tuple[float, float]:
    """A process's seconds of processor time, and its resident MB."""
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    ticks, pages = int(fields[11]) + int(fields[12]), int(fields[21])
    return ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE") / 1e6


@contextmanager
def on_screen(windrow: str, *flags: str | Path) -> Iterator[tuple[int, int]]:
    """The program's id and its terminal."""
    screen, own = pty.openpty()
    termios.tcsetwinsize(own, (48, 160))
    program = subprocess.Popen(
        [windrow, *flags],
        preexec_fn=lambda: os.login_tty(own),
        pass_fds=[own],
        env=os.environ | {"TERM": "xterm-256color"},
    )
    os.close(own)
    try:
        yield program.pid, screen
    finally:
        program.kill()
        program.wait()
        os.close(screen)


def watch(screen: int, seconds: float, text: bytes | None = None) -> None:
    """Reads the screen for a while, or until it has been sent `text`."""
    seen, deadline = b"", time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        if select.select([screen], [], [], left)[0]:
            seen = seen[-64:] + os.read(screen, 1 << 16)
        if text is not None and text in seen:
            return
    if text is not None:
        raise TimeoutError(f"the screen never showed {text!r}")


def delay(screen: int, path: Path, minute: int, letter: str) -> float:
    """The ms until a new line is drawn. Its path differs from the last in every letter, so that all of it is."""
    name = letter.encode() * 6
    with path.open("ab") as file:
        file.write(b'1.1.1.1 - - [%s:00 +0000] "GET /zz%s HTTP/1.1" 200 1 "-" "-"\n' % (stamp(minute), name))
    start = time.perf_counter()
    watch(screen, 120, name)
    return (time.perf_counter() - start) * 1e3


def sizes(rows: int) -> list[int]:
    """In minutes of the log: about 100,000 rows, and each tenfold up to `rows`."""
    return [-(-(10**power) // LINES) for power in range(5, 10) if 10**power <= rows]


def screen_delays(windrow: str, folder: Path, rows: int) -> bool:
    print("| on the screen | rows read | ms for a line: median | worst | MB | idle, % of a core |")
    print("|---|--:|--:|--:|--:|--:|")
    is_met = True
    for steps in ["cumsum bytes by status; select time, path, cumsum_bytes", JOB]:
        path, written = folder / "live.log", 0
        # A note moves the rows, and so draws the last burst's line again. That must not pass for this one's.
        marks = itertools.cycle("JKQWXZ")
        path.write_bytes(b"".join(minutes(-1, 0)))
        with on_screen(windrow, "--follow", path, "--keep", "10m", "-c", steps) as (pid, screen):
            watch(screen, 60, b"following")
            for size in sizes(rows):
                while written < size:
                    # Rotation keeps the disk from filling.
                    path.unlink()
                    path.write_bytes(b"".join(minutes(written, last := min(size, written + 20))))
                    written = last
                    delay(screen, path, written, next(marks))
                    watch(screen, 0.1)
                watch(screen, 0.5)
                delays = []
                for letter in "abcdefghijklmnopqrst":
                    delays.append(delay(screen, path, written, letter))
                    watch(screen, random.uniform(0.03, 0.1))
                before = usage(pid)[0]
                watch(screen, 3)
                seconds, megabytes = usage(pid)
                idle = (seconds - before) / 3 * 100
                print(
                    f"| `{steps.split(';')[0]}` | {size * LINES:,} | {statistics.median(delays):.0f}"
                    f" | {max(delays):.0f} | {megabytes:.0f} | {idle:.1f} |",
                    flush=True,
                )
                is_met &= max(delays) <= 200 and idle <= 2
    return is_met


def batch_rates(windrow: str, _: Path, rows: int) -> bool:
    print(
        "| in a batch run | rows read | lines a second | ns of processor a line | MB |\n|---|--:|--:|--:|--:|"
    )
    flags = [windrow, "--follow", "-", "-c", JOB]
    rates, written, spent = [], 0, 0.0
    with subprocess.Popen(flags, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0) as program:
        assert program.stdin
        for size in sizes(rows):
            start = time.perf_counter()
            for block in minutes(written, size):
                program.stdin.write(block)
            lines, (seconds, megabytes) = (size - written) * LINES, usage(program.pid)
            rates.append(lines / (time.perf_counter() - start))
            cost = (seconds - spent) / lines * 1e9
            print(
                f"| `{JOB}` | {size * LINES:,} | {rates[-1]:,.0f} | {cost:.0f} | {megabytes:.0f} |",
                flush=True,
            )
            written, spent = size, seconds
    return rates[-1] >= 500_000


def beside_lnav(windrow: str, folder: Path, _: int) -> bool:
    if not shutil.which("lnav"):
        sys.exit("lnav is not installed; on Debian, `apt-get install lnav`")
    path = folder / "access.log"
    path.write_bytes(b"".join(minutes(0, 17)))
    query = ";select sc_status, count(*) from access_log group by sc_status order by sc_status"
    commands: list[list[str | Path]] = [
        [windrow, path, "-q", "-c", "agg count() by status; sort status"],
        ["lnav", "-n", "-c", query, "-c", ":write-csv-to -", path],
    ]
    times, answers = [], []
    for command in commands:
        runs = []
        for _ in range(3):
            start = time.perf_counter()
            ran = subprocess.run(
                command, capture_output=True, check=True, env=os.environ | {"HOME": str(folder)}
            )
            runs.append(time.perf_counter() - start)
        times.append(min(runs))
        answers.append(ran.stdout.splitlines()[1:])
    assert answers[0] == answers[1], answers
    print(
        f"{17 * LINES:,} lines by status: windrow {times[0]:.2f} s, lnav {times[1]:.2f} s, {times[1] / times[0]:.1f}x"
    )
    return times[1] >= 5 * times[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("windrow")
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--only", default="", help="screen, batch or lnav")
    given = parser.parse_args()
    missed = []
    for part in (screen_delays, batch_rates, beside_lnav):
        if given.only in part.__name__:
            with tempfile.TemporaryDirectory() as folder:
                if not part(given.windrow, Path(folder), given.rows):
                    missed.append(part.__name__)
            print()
    if missed:
        sys.exit(f"missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
