"""Follows a walk-through of the manual from its own text, as a reader at a shell would."""

import os
import re
import shlex
import signal
import subprocess
import sys
import textwrap
import threading
from contextlib import suppress
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
_BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
_PROLOGUE = """\
set -euo pipefail
trap 'echo "Failed: $BASH_COMMAND"' ERR
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
sudo() { echo "The test must say what stands in for: sudo $*"; false; }
"""


def script(page, section=None):
    """The `sh` and `python` blocks in order, and each file that follows "Save this as `NAME`"."""
    text = (DOCS / page).read_text("utf-8")
    if section:
        text = text.split(f"\n## {section}\n")[1].split("\n## ")[0]
    steps, prose_from = [], 0
    for block in _BLOCK.finditer(text):
        language, body = block[2], textwrap.dedent(block[3])
        if saved := re.search(r"Save\s+this\s+as\s+`(.+?)`", text[prose_from : block.start()]):
            steps.append(f"printf %s {shlex.quote(body)} > {saved[1]}\n")
        elif language == "python":
            steps.append(f"python -c {shlex.quote(body)}\n")
        elif language == "sh":
            steps.append(body)
        prose_from = block.end()
    assert steps, f"{page} has no commands there"
    return "".join(steps)


def follow(page, folder, section=None, *, before="", replace=(), person=lambda line: None, seconds=300):
    """Runs a page, or one `## section` of it, in one shell. Returns all that it printed.

    `before` is shell code that runs first, such as a function that stands in for `sudo`. `replace` maps
    words of the page to the test's own: a path, a port or a smaller size. `person` sees each line that
    is printed, may work the virtual devices, and returns what to type, if anything.
    """
    commands = script(page, section)
    for old, new in dict(replace).items():
        assert old in commands, f"{page} no longer says {old!r}"
        commands = commands.replace(old, str(new))
    printed = []
    with subprocess.Popen(
        ["bash", "-c", f"{_PROLOGUE}{before}\n{commands}"],
        cwd=folder,
        env=os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        start_new_session=True,  # so that whatever it starts can be ended with it
    ) as shell:
        (patience := threading.Timer(seconds, _end, [shell])).start()
        try:
            for line in shell.stdout:
                printed.append(line)
                if typed := person(line):
                    print(typed, file=shell.stdin, flush=True)
            status = shell.wait()
        finally:
            patience.cancel()
            _end(shell)
    assert status == 0, f"{page} ended with {status}:\n{''.join(printed)}"
    return "".join(printed)


def _end(shell):
    with suppress(ProcessLookupError):
        os.killpg(shell.pid, signal.SIGKILL)
