"""Types a command at the real program in a pseudo-terminal, and times it until the answer is drawn."""

import os
import pty
import subprocess
import termios
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Seat:
    name: str
    flags: tuple[str, ...]
    # What is typed before a command, and what is on the screen before it and after it.
    lead: str
    ready: str
    answered: str

    def time(self, windrow: str, path: Path, command: str) -> float:
        screen, own = pty.openpty()
        termios.tcsetwinsize(own, (48, 160))
        environment = os.environ | {"TERM": "xterm-256color", "XDG_STATE_HOME": str(path.parent)}
        program = subprocess.Popen(
            [windrow, path, *self.flags],
            preexec_fn=lambda: os.login_tty(own),
            pass_fds=[own],
            env=environment,
        )
        os.close(own)
        try:
            wait_for(screen, self.ready)
            os.write(screen, f"{self.lead}\x1b[200~{command}\x1b[201~".encode())
            start = time.perf_counter()
            os.write(screen, b"\r")
            wait_for(screen, self.answered)
            return time.perf_counter() - start
        finally:
            program.kill()
            program.wait()
            os.close(screen)


def wait_for(screen: int, text: str) -> None:
    seen = b""
    while text.encode() not in seen:
        seen += os.read(screen, 1 << 16)


SEATS = [
    Seat("at the prompt", (), "", "[1]> ", "[2]> "),
    Seat("on the full screen", ("--view",), ":", "keys", "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}"),
]
