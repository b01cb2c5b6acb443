"""Runs a script plainly and under `weft run`. Its processes start together, and take turns on the GPU."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager

WEFT = [sys.executable, "-m", "weft"]


def is_worker():
    return sys.argv[1:] == ["--worker"]


def serve(*functions):
    """Answers the calls of `both`. The script's own prints go to standard error."""
    by_name = {function.__name__: function for function in functions}
    answers, sys.stdout = sys.stdout, sys.stderr
    print("ready", file=answers, flush=True)
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(by_name[name](*arguments)), file=answers, flush=True)


@contextmanager
def on_one_processor():
    """Processors differ by more than what is measured. Workers take turns, so all can have the same one."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    yield
    os.sched_setaffinity(0, allowed)


def _taking_turns(pair):
    order = [0, 1]

    def both(*call):
        answers = {}
        for side in order:
            print(json.dumps(call), file=pair[side].stdin, flush=True)
            answers[side] = json.loads(pair[side].stdout.readline())
        order.reverse()
        return answers[0], answers[1]

    return both


@contextmanager
def workers(pairs=1):
    """Gives for each pair both(name, *arguments), which returns the plain worker's answer and then weft's."""
    script = [sys.executable, sys.argv[0], "--worker"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        started = [
            stack.enter_context(subprocess.Popen(command, env={**os.environ, "PYTHONHASHSEED": "0"}, **pipes))
            for command in [script, [*WEFT, "run", "--", *script]] * pairs
        ]
        if any(worker.stdout.readline() != "ready\n" for worker in started):
            sys.exit("a worker did not start")
        yield [_taking_turns(started[i : i + 2]) for i in range(0, len(started), 2)]
        for worker in started:
            worker.stdin.close()


def bench(*arguments):
    """The rows of `weft bench`, as they come."""
    with subprocess.Popen([*WEFT, "bench", "--json", *arguments], stdout=subprocess.PIPE) as command:
        yield from map(json.loads, command.stdout)
