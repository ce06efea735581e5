#!/usr/bin/env python3
"""Runs the demo in tmux and writes its screen as SVG.

Usage: scripts/screenshot.py FCB > docs/tui.svg    (needs tmux, and codex on PATH)
"""

import html
import os
import re
import shlex
import subprocess
import sys
import time

COLUMNS, ROWS = 100, 41
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 17, 16
BACKGROUND, FOREGROUND = "#1c1e26", "#dcdfe7"
PALETTE = {31: "#f2777a", 32: "#8fd19e", 33: "#ebc275", 34: "#7aa6f0", 35: "#c79bf0", 36: "#6cd0dd"}
ATTRIBUTES = {1: 'font-weight="bold"', 2: 'opacity=".55"', 3: 'font-style="italic"', 4: 'text-decoration="underline"'}
REVERSE = 7


def tmux(*args):
    command = ["tmux", "-u", "-f", os.devnull, "-L", f"fcb-screenshot-{os.getpid()}", *args]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def wait_for(text):
    for _ in range(600):
        if text in tmux("capture-pane", "-p"):
            return
        time.sleep(0.1)
    sys.exit(f"the demo never showed {text!r}")


def capture(fcb):
    tmux("new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS), f"env -u NO_COLOR XDG_CACHE_HOME=/var/tmp {shlex.quote(fcb)} chat --demo")
    try:
        wait_for("This is the demo")
        tmux("send-keys", "Show me how a turn looks", "Enter")
        wait_for("Done ·")
        return tmux("capture-pane", "-p", "-e")
    finally:
        tmux("kill-server")


def runs(screen):
    """Yields the row, column, text and SGR codes of each stretch of one style."""
    codes = set()
    for y, row in enumerate(screen.splitlines()):
        x = 0
        for sgr, text in re.findall(r"\x1b\[([0-9;]*)m|([^\x1b ]+(?: [^\x1b ]+)*| +)", row):
            if text:
                yield y, x, text, codes
                x += len(text)
                continue
            for code in (int(code or 0) for code in sgr.split(";")):
                if code == 0:
                    codes = set()
                elif 30 <= code <= 39:
                    codes = codes - PALETTE.keys()
                codes = codes | {code}


def svg(screen):
    width, height = COLUMNS * CELL_WIDTH + 2 * MARGIN, ROWS * CELL_HEIGHT + 2 * MARGIN
    yield (f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" font-size="14" '
           f'font-family="Menlo, \'DejaVu Sans Mono\', Consolas, monospace">')
    yield f'<rect width="100%" height="100%" rx="8" fill="{BACKGROUND}"/>'
    for y, x, text, codes in runs(screen):
        left, top = MARGIN + x * CELL_WIDTH, MARGIN + y * CELL_HEIGHT
        colour = next((PALETTE[code] for code in codes if code in PALETTE), FOREGROUND)
        if REVERSE in codes:
            yield f'<rect x="{left:.1f}" y="{top}" width="{len(text) * CELL_WIDTH:.1f}" height="{CELL_HEIGHT}" fill="{colour}"/>'
            colour = BACKGROUND
        if text.strip():
            style = " ".join([f'fill="{colour}"'] + [ATTRIBUTES[code] for code in sorted(codes) if code in ATTRIBUTES])
            yield f'<text x="{left:.1f}" y="{top + 13}" textLength="{len(text) * CELL_WIDTH:.1f}" {style}>{html.escape(text)}</text>'
    yield "</svg>"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print("\n".join(svg(capture(os.path.abspath(sys.argv[1])))))
