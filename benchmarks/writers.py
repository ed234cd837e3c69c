"""Eight jobs that write to one server: four to files, two runs and an arena over HTTP, an agent."""

import random
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import requests

from benchmarks.inputs.runs import append, write_run
from rlboard.sdk.client import Client

FILES, SENT = [f"file-{i}" for i in range(4)], [f"sent-{i}" for i in range(2)]
ARENA, AGENT = "votes", "agent"
_PAUSE_SECONDS, _FIRST_ROWS = 0.1, 1_000


@contextmanager
def writing(url: str, folder: Path) -> Iterator[Counter[str]]:
    """Each writes ten records a second. The counts of what they wrote are final on leaving."""
    written: Counter[str] = Counter()
    clients = {name: Client(url, run=name, spool=folder / ".spool") for name in [*SENT, ARENA]}
    chance, session = random.Random(0), requests.Session()

    def battle(number: int) -> None:
        a, b = chance.sample(range(20), 2)
        winner = "model_a" if chance.random() < 0.5 + (a - b) / 50 else "model_b"
        clients[ARENA].battle(f"model-{a}", f"model-{b}", winner, arena=ARENA)

    def point(name: str, step: int) -> None:
        clients[name].log(step, reward=step / (step + 500) + chance.gauss(0, 0.1))

    def call(number: int) -> None:
        execution = {
            "session_id": f"session-{number // 5}",
            "tool_name": f"tool_{chance.randrange(8)}",
            "success": chance.random() < 0.9,
            "execution_time_ms": chance.expovariate(1 / 200),
        }
        session.post(f"{url}/executions", json=execution, timeout=60).raise_for_status()

    jobs: dict[str, Callable[[int], None]] = {ARENA: battle, AGENT: call}
    jobs |= {name: partial(point, name) for name in SENT}
    for job in jobs.values():
        for number in range(1, _FIRST_ROWS + 1):
            job(number)
    for name in FILES:
        jobs[name] = partial(append, write_run(folder / f"{name}.csv", _FIRST_ROWS), count=1)
    written.update(dict.fromkeys(jobs, _FIRST_ROWS))
    stop = threading.Event()

    def keep_writing(name: str) -> None:
        while not stop.wait(_PAUSE_SECONDS):
            jobs[name](written[name] + 1)
            written[name] += 1

    with ThreadPoolExecutor(len(jobs)) as pool:
        running = [pool.submit(keep_writing, name) for name in jobs]
        try:
            yield written
        finally:
            stop.set()
    for writer in running:
        writer.result()
    for client in clients.values():
        client.close(60)
