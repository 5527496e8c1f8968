"""Checks programs in a child process, so that a crash or a hang is a failure like any other."""

import multiprocessing
import re
import signal
import textwrap
from typing import NamedTuple

from .check import check
from .oracle.values import Unfit
from .shrink import shrink

_PATIENCE = 600  # seconds, for a busy machine


class Verdict(NamedTuple):
    """`outcome` is what `check` said, "unfit" or "failed"."""

    outcome: str
    message: str = ""

    @property
    def symptom(self):
        """The start of the message, without what changes as a program shrinks."""
        text = re.sub(r"\S*[\d(),/]\S*", "", self.message.partition("\n")[0])
        return " ".join(text.split()[: 3 if text.startswith("Mismatch") else 7])


def _serve(connection, check):
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    while True:
        try:
            program = connection.recv()
        except EOFError:
            return
        try:
            verdict = Verdict(check(program))
        except Unfit:
            verdict = Verdict("unfit")
        except Exception as error:
            verdict = Verdict("failed", f"{type(error).__name__}: {error}")
        connection.send(verdict)


class Worker:
    def __init__(self, check=check):
        self._check, self._process = check, None

    def __call__(self, program):
        if not self._process:
            context = multiprocessing.get_context("spawn")
            self._connection, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(theirs, self._check), daemon=True)
            self._process.start()
            theirs.close()
        try:
            self._connection.send(program)
            if self._connection.poll(_PATIENCE):
                return self._connection.recv()
            message = "hang"
        except (EOFError, ConnectionError):
            self._process.join()
            code = self._process.exitcode
            message = f"crash: {signal.Signals(-code).name if code < 0 else code}"
        self.close()
        return Verdict("failed", message)

    def close(self):
        if self._process:
            self._process.kill()
            self._process.join()
            self._connection.close()
            self._process = None


def report(program, verdict, worker, attempts=150):
    """A script with a small program that fails as this one did."""
    verdicts = {program: verdict}

    def still_fails(candidate):
        verdicts[candidate] = worker(candidate)
        return verdicts[candidate].symptom == verdict.symptom

    small = shrink(program, still_fails, attempts)
    message = "\n".join(verdicts[small].message.splitlines()[:5])
    return textwrap.indent(f"Seed {program.seed}: {message}\n", "# ") + small.script()
