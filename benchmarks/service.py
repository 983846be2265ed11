"""Many clients on loopback: statuses, answers, memory, and throughput beside the library's.

The clients run on the same cores as the service, and their time counts against it.
"""

import argparse
import http.client
import io
import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import httpx
import psutil  # type: ignore[import-untyped]

from earwitness.compute.runner import single_threaded_blas
from earwitness.store import Store

EXAMPLES = Path(__file__).parents[1] / "examples"
VOICES = ("john", "cori", "ljspeech")
WARM_UP_SECONDS = 3


@dataclass(frozen=True)
class Job:
    """One request, and the library's call that answers the same."""

    path: str
    files: dict[str, bytes]
    call: Callable[..., Any]
    arguments: tuple[str, ...] = ()

    def answer(self) -> Any:
        return self.call(*self.arguments, *map(io.BytesIO, self.files.values())).to_dict()


@dataclass(frozen=True)
class Run:
    """``rate`` is answers a second, ``cpu`` seconds for each, and ``memory`` MB at intervals."""

    outcomes: Counter[str]
    rate: float
    cpu: float
    memory: list[float]


Client = Callable[[int], str]


def jobs_for(store: Store) -> list[Job]:
    def clip(voice: str, number: int) -> bytes:
        return (EXAMPLES / f"synthetic-{voice}-{number}.flac").read_bytes()

    jobs = []
    for voice, other in zip(VOICES, VOICES[1:] + VOICES[:1], strict=True):
        store.enrol(voice, [io.BytesIO(clip(voice, 1))])
        verify = f"/speakers/{voice}/verify"
        jobs += [
            Job(verify, {"audio": clip(voice, 2)}, store.verify, (voice,)),
            Job(verify, {"audio": clip(other, 3)}, store.verify, (voice,)),
            Job("/identify", {"audio": clip(voice, 3)}, store.identify),
            Job("/compare", {"a": clip(voice, 1), "b": clip(other, 2)}, store.model.compare),
        ]
    return jobs


def drive(client: Callable[[], Client], clients: int, seconds: float, pid: int) -> Run:
    """Keep every client busy, and watch the process that does the work."""
    process, turns = psutil.Process(pid), count()

    def work() -> Counter[str]:
        ask, outcomes = client(), Counter[str]()
        while time.perf_counter() < began + seconds:
            outcomes[ask(next(turns))] += 1
        return outcomes

    began, cpu_before, memory = time.perf_counter(), sum(process.cpu_times()[:2]), []
    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(work) for _ in range(clients)]
        while wait(running, timeout=seconds / 6).not_done:
            memory.append(process.memory_info().rss / 1e6)
    elapsed, cpu = time.perf_counter() - began, sum(process.cpu_times()[:2]) - cpu_before
    outcomes = sum((future.result() for future in running), Counter[str]())
    return Run(outcomes, outcomes.total() / elapsed, cpu / outcomes.total(), memory)


@contextmanager
def service(store: Path, token: str) -> Iterator[tuple[int, int]]:
    """Yield the process id and the port of ``earwitness serve``."""
    command = [sys.executable, "-m", "earwitness", "serve", f"--store={store}", "--port=0"]
    with subprocess.Popen(
        [*command, "--max-attempts=1000000"],
        env=os.environ | {"EARWITNESS_TOKEN": token},
        stdout=subprocess.PIPE,
    ) as process:
        try:
            assert process.stdout
            yield process.pid, int(process.stdout.readline().rsplit(b":", 1)[1])
        finally:
            process.terminate()


def http_client(port: int, token: str, jobs: list[Job], expected: list[Any]) -> Client:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    requests = [httpx.Request("POST", job.path, files=job.files) for job in jobs]

    def ask(turn: int) -> str:
        request = requests[turn % len(jobs)]
        headers = {**request.headers, "Authorization": f"Bearer {token}"}
        connection.request("POST", request.url.path, request.read(), headers)
        response = connection.getresponse()
        equal = json.load(response) == expected[turn % len(jobs)]
        return "equal" if equal else f"different, with status {response.status}"

    return ask


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--model", default="default")
    arguments = parser.parse_args()
    token, runs = secrets.token_urlsafe(), {}

    def measure(client: Callable[[], Client], clients: int, seconds: float, pid: int) -> Run:
        drive(client, clients, WARM_UP_SECONDS, pid)
        return drive(client, clients, seconds, pid)

    with tempfile.TemporaryDirectory() as folder, single_threaded_blas():
        path = Path(folder) / "speakers.db"
        with Store(path, model=arguments.model) as store:
            jobs = jobs_for(store)
            expected = [job.answer() for job in jobs]

            def in_process(turn: int) -> str:
                equal = jobs[turn % len(jobs)].answer() == expected[turn % len(jobs)]
                return "equal" if equal else "different"

            for threads in sorted({1, os.cpu_count() or 1, arguments.clients}):
                run = measure(lambda: in_process, threads, arguments.seconds / 3, os.getpid())
                runs[f"Library, {threads} thread(s)"] = run
        best = max(run.rate for run in runs.values())
        with service(path, token) as (pid, port):
            runs[f"Service, {arguments.clients} clients"] = served = measure(
                lambda: http_client(port, token, jobs, expected),
                arguments.clients,
                arguments.seconds,
                pid,
            )

    print("| | Answers a second | Of the library's best | CPU each | Answers |")
    print("|---|---|---|---|---|")
    for name, run in runs.items():
        outcomes = "; ".join(f"{number} {outcome}" for outcome, number in run.outcomes.items())
        cells = (name, f"{run.rate:.1f}", f"{run.rate / best:.0%}", f"{1000 * run.cpu:.1f} ms")
        print(f"| {' | '.join(cells)} | {outcomes} |")
    print(
        f"\nThe service's memory over the run, MB: {', '.join(map('{:.0f}'.format, served.memory))}"
    )
    if any(set(run.outcomes) != {"equal"} for run in runs.values()):
        sys.exit("Some answers were not the library's.")


if __name__ == "__main__":
    main()
