"""Counts its SIGINTs into a file, and ends with status 0 on SIGTERM."""

import signal
import sys
import time
from pathlib import Path


def count(*_: object) -> None:
    with open("interrupts", "a", encoding="utf-8") as file:
        file.write("x")


signal.signal(signal.SIGINT, count)
signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
Path("ready").touch()
time.sleep(300)
