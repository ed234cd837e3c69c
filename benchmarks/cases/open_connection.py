"""A program that keeps its connection open, against one that connects for each request."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import requests

from benchmarks.dashboard import ask, rlboard_server
from benchmarks.measure import Measured, Row, agree, within

_POSTS = 200


def run(folder: Path) -> Iterator[Row]:
    with rlboard_server(folder) as server, requests.Session() as session:
        kept = _posting("on one connection", session.post, server.url)
        anew = _posting("on a new one each time", requests.post, server.url)
        points = sum(run["points"] for run in ask(server, "RunSummaries")["runs"])
    remark = agree("the points sent and stored", points - 2 * _POSTS, 0)
    yield within("Post one point over HTTP, median", 1.5, kept, anew, remark)


def _posting(who: str, post: Callable[..., requests.Response], url: str) -> Measured:
    times = []
    for step in range(_POSTS):
        sent = {"run": who, "points": [{"step": step, "reward": step / _POSTS}]}
        start = time.perf_counter()
        post(f"{url}/api/v1/points", json=sent, timeout=60).raise_for_status()
        times.append(time.perf_counter() - start)
    return Measured(who, median(times))
