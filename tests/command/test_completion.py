"""The completion scripts, in real shells on a terminal."""
import os
import pty
import re
import select
import shutil

import pytest
from harness import BUILD, ROOT, linux_tree, run

SCRIPTS = ROOT / "packaging" / "completion"
SET_UP = {
    "bash": (["bash", "--norc", "--noprofile", "-i"], f"source '{SCRIPTS}/pmuscope.bash'"),
    "zsh": (["zsh", "-f", "-i"],
            f"fpath=('{SCRIPTS}' $fpath); autoload compinit; compinit -u -D; bindkey -e"),
}


def after_tab(shell, typed):
    """The line as Tab leaves it. It is then prefixed with a command that prints it."""
    words, set_up = SET_UP[shell]
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(ROOT)
        os.execvpe(shell, words, {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}",
                                  "TERM": "xterm", "HISTFILE": "/dev/null", "PS1": "ready> "})

    def read_until(pattern):
        seen = ""
        while not (found := re.search(pattern, seen, re.S)):
            assert select.select([terminal], [], [], 120)[0], seen
            seen += os.read(terminal, 65536).decode(errors="replace")
        return found

    try:
        os.write(terminal, f"{set_up}; echo set$((1))up\n".encode())
        read_until("set1up.*ready> ")
        os.write(terminal, f"{typed}\t\x05 end$((2))\x01echo line$((1)) \n".encode())
        return read_until(r"line1 (.*?) ?end2").group(1)
    finally:
        os.close(terminal)
        os.waitpid(pid, 0)


@pytest.mark.parametrize("shell", SET_UP)
@pytest.mark.parametrize("typed, completed", [
    ("pmuscope catalog imp", "ort"),
    ("pmuscope stat --warmu", "p"),
    ("pmuscope plan --format=js", "on"),
    ("pmuscope stat -e cycles:u,context-sw", "itches"),
    ("pmuscope plan --model skylake -e cs,UOPS_ISSUED.STALL", "_CYCLES"),
    ("pmuscope encode --model=skylake uops_issued.stall", "_cycles"),
    ("pmuscope plan --model skylake -M tma_branch_reste", "ers"),
    ("pmuscope report LICEN", "SE"),
    ("pmuscope stat -e cs -- sha256su", "m"),
])
def test_tab_completes(shell, typed, completed):
    linux_tree()
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    assert after_tab(shell, typed) == typed + completed


def test_a_failing_lookup_offers_nothing():
    assert run("__complete", "stat", "--sysroot", "/absent", "-e", "", status=1).stdout == ""
