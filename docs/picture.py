#!/usr/bin/env python3
"""Draws the README's moving picture, docs/tour.svg: `docs/picture.py BINARY`.

It types the scenes below at the real program in tmux, and copies each screen. It needs only Python and tmux.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from itertools import groupby
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
COLUMNS, ROWS = 84, 22
CELL_WIDTH, CELL_HEIGHT = 9, 18
MARGIN, CAPTION_HEIGHT = 12, 34
PAPER, BANNER, INK = "#16181d", "#2b303b", "#dcdfe4"


@dataclass(frozen=True)
class Shot:
    keys: str
    # The screen is copied once it shows this, so a scene that no longer works is an error.
    shows: str
    # With no caption, the shot only leads up to the next one.
    caption: str = ""
    seconds: float = 3.0


FRAME = "The rows that fed the cell under the cursor are marked"
STAGES = "E lists the steps that SQL ran, with the rows after each"
QUERY = """SELECT league, team, points,
       RANK() OVER (PARTITION BY league ORDER BY points DESC) AS place
FROM scores WHERE points > 20
QUALIFY place <= 2 ORDER BY league, place;"""

# Each scene starts the program afresh.
SCENES = [
    [
        Shot("load sample sales; drop time; rolling avg amount 3 by region order date\r", "sales[3]>"),
        Shot("view\r", "1/16"),
        Shot("jjjjjj", "avg(80, 120, 200)", FRAME, 2.5),
        Shot("jj", "avg(60, 150, 90)", FRAME, 1.2),
        Shot("jj", "avg(120, 200, 55)", FRAME, 1.2),
        Shot("+", "avg(80, 120, 200, 55)", "+ widens the window, and every row follows", 2.5),
    ],
    [
        Shot("load sample scores\r", "scores[1]>"),
        Shot(f"\x0c\x1b[200~{QUERY}\x1b[201~\r", "result[2]>", "SQL runs as it is written", 4),
        Shot("view\r", "1/5"),
        Shot("jEk", "after step 2", STAGES, 1.5),
        Shot("j", "after step 3", STAGES, 2),
        Shot("j", "after step 4", STAGES, 1.5),
    ],
    [
        Shot("load samples/requests.log\r", "requests[1]>"),
        Shot("view\r", "1/278"),
        Shot("jj$", "3/278", "A log opens with no options", 2.5),
        Shot(":let ms = extract(message, '(\\d+)ms')::int\r", "requests[2]"),
        Shot(":window 1m agg p95(ms)\r", "requests[3]"),
        Shot("p", "p95_ms 1578.5", "p plots the latency of each minute"),
        Shot("\r", "row 20 of p95_ms", "Enter opens the lines behind the spike", 3.5),
    ],
]


@dataclass(frozen=True)
class Style:
    color: str = INK
    bold: bool = False
    dim: bool = False
    inverse: bool = False

    def after(self, codes: list[int]) -> "Style":
        """This style once the terminal has had these SGR codes."""
        match codes:
            case []:
                return self
            case [38, 5, index, *rest]:
                return replace(self, color=cube_color(index)).after(rest)
            case [0, *rest]:
                return Style().after(rest)
            case [code, *rest]:
                changes = {1: {"bold": True}, 2: {"dim": True}, 7: {"inverse": True}, 39: {"color": INK}}
                return replace(self, **changes.get(code, {})).after(rest)


Cell = tuple[str, Style]
Screen = list[list[Cell]]


def cube_color(index: int) -> str:
    levels = (0, 95, 135, 175, 215, 255)
    return "#" + "".join(f"{levels[(index - 16) // place % 6]:02x}" for place in (36, 6, 1))


def parse_screen(captured: str) -> Screen:
    style, screen = Style(), []
    for line in captured.splitlines():
        screen.append([])
        for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if character:
                screen[-1].append((character, style))
            else:
                style = style.after([int(code or 0) for code in codes.split(";")])
    return screen


class Terminal:
    """A tmux server of our own, with none of the user's settings or history."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def tmux(self, *arguments: str) -> str:
        command = ["tmux", "-u", "-f", os.devnull, "-S", f"{self.folder}/socket", *arguments]
        environment = os.environ | {"XDG_STATE_HOME": self.folder, "TZ": "UTC", "NO_COLOR": ""}
        return subprocess.check_output(command, env=environment, cwd=PROJECT, encoding="utf-8")

    def wait_for(self, text: str) -> Screen:
        for _ in range(50):
            time.sleep(0.2)
            if text in (shown := self.tmux("capture-pane", "-p")):
                return parse_screen(self.tmux("capture-pane", "-p", "-e", "-N"))
        sys.exit(f"the screen never showed `{text}`:\n{shown}")


def play(binary: Path, scene: list[Shot]) -> Iterator[tuple[Shot, Screen]]:
    with tempfile.TemporaryDirectory() as folder:
        terminal = Terminal(folder)
        terminal.tmux("new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS), shlex.quote(str(binary)))
        try:
            terminal.wait_for(">")
            for shot in scene:
                terminal.tmux("send-keys", "-H", *shot.keys.encode().hex(" ").split())
                screen = terminal.wait_for(shot.shows)
                if shot.caption:
                    yield shot, screen
        finally:
            terminal.tmux("kill-server")


def is_braille(character: str) -> bool:
    return "\u2800" <= character <= "\u28ff"


def draw_dots(text: str, left: int) -> str:
    """A path for a plot's braille, which few monospaced fonts have."""
    places = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]
    return "".join(
        f"M{left + (at + (across + 0.5) / 2) * CELL_WIDTH:.0f} {(down + 0.5) / 4 * CELL_HEIGHT:.0f}h0"
        for at, character in enumerate(text)
        for bit, (across, down) in enumerate(places)
        if ord(character) >> bit & 1
    )


def draw_line(cells: list[Cell]) -> str:
    svg, left = "", 0
    for (style, dots), run in groupby(cells, lambda cell: (cell[1], is_braille(cell[0]))):
        text = "".join(character for character, _ in run)
        if style.inverse:
            size = f"width='{len(text) * CELL_WIDTH}' height='{CELL_HEIGHT}'"
            svg += f"<rect x='{left}' {size} fill='{style.color}'/>"
        if dots:
            svg += f"<path d='{draw_dots(text, left)}' stroke='{style.color}'/>"
        else:
            svg += draw_words(text, left, style)
        left += len(text) * CELL_WIDTH
    return svg


def draw_words(text: str, left: int, style: Style) -> str:
    color = PAPER if style.inverse else style.color
    looks = f" fill='{color}'" * (color != INK) + " class='b'" * style.bold + " opacity='.55'" * style.dim
    # Each phrase is fitted to its cells, so that columns line up in any font.
    return "".join(
        f"<text x='{left + phrase.start() * CELL_WIDTH}' y='14' textLength='{len(phrase[0]) * CELL_WIDTH}'"
        f"{looks}>{escape(phrase[0], quote=False)}</text>"
        for phrase in re.finditer(r"\S+( \S+)*", text)
    )


def draw(shots: list[tuple[Shot, Screen]]) -> str:
    """One SVG that shows each screen in turn, or only the first where motion is turned off."""
    width, height = COLUMNS * CELL_WIDTH + 2 * MARGIN, CAPTION_HEIGHT + ROWS * CELL_HEIGHT + 2 * MARGIN
    total = sum(shot.seconds for shot, _ in shots)
    # A line that several screens share is drawn once.
    lines: dict[str, int] = {}
    turns, groups, start = "", "", 0.0
    for number, (shot, screen) in enumerate(shots):
        end = start + 100 * shot.seconds / total
        turns += f"@keyframes s{number}{{0%,{end:.2f}%,to{{opacity:0}}{start:.2f}%{{opacity:1}}}}\n"
        start = end
        groups += f"<g class='shot' style='animation-name:s{number}'" + " opacity='0'" * (number > 0) + ">"
        groups += f"<text class='caption' x='{width // 2}' y='22'>{escape(shot.caption)}</text>"
        for row, line in enumerate(map(draw_line, screen)):
            if line:
                top = CAPTION_HEIGHT + MARGIN + row * CELL_HEIGHT
                groups += f"<use href='#l{lines.setdefault(line, len(lines))}' x='{MARGIN}' y='{top}'/>"
        groups += "</g>\n"
    definitions = "".join(f"<g id='l{number}'>{line}</g>\n" for line, number in lines.items())
    return f"""<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
viewBox='0 0 {width} {height}' font-family='DejaVu Sans Mono,Menlo,Consolas,monospace' font-size='15' \
fill='{INK}' stroke-width='3' stroke-linecap='round'>
<style>.b{{font-weight:bold}}
.caption{{font-family:DejaVu Sans,Helvetica,Arial,sans-serif;text-anchor:middle}}
.shot{{animation:{total:.1f}s step-end infinite}}
@media(prefers-reduced-motion){{.shot{{animation:none!important}}}}
{turns}</style>
<defs>
{definitions}</defs>
<rect width='{width}' height='{height}' fill='{PAPER}'/>
<rect width='{width}' height='{CAPTION_HEIGHT}' fill='{BANNER}'/>
{groups}</svg>
"""


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    binary = Path(sys.argv[1]).resolve()
    shots = [shot for scene in SCENES for shot in play(binary, scene)]
    (PROJECT / "docs/tour.svg").write_text(draw(shots), encoding="utf-8")


if __name__ == "__main__":
    main()
