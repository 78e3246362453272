"""A real Dask scheduler and workers on loopback, each a process of its own, with no dashboard."""

import os
import subprocess
import sys
import time
from pathlib import Path

from distributed import Client

SUPPORT = Path(__file__).parent
NO_DASHBOARD = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder, host="127.0.0.1", within=()):
        """`within` is a command that runs the scheduler elsewhere, such as in a network namespace."""
        self.place = {"host": host, "within": within}
        self.folder = folder
        self.processes = []
        self.workers = []

    def __enter__(self):
        card = self.folder / "scheduler.json"
        self.scheduler = self._start(
            "dask_scheduler", "--port", "0", "--scheduler-file", str(card), **self.place
        )
        self.client = Client(scheduler_file=str(card), set_as_default=False, timeout=120)
        self.address = self.client.scheduler.address
        return self

    def __exit__(self, *_):
        self.client.close()
        for process in self.processes:
            process.kill()
            process.wait()

    def add_workers(self, count=1, slots=1, preload=(), **environment):
        """Start workers, and wait until the scheduler lists them."""
        known = set(self.client.nthreads())
        options = ["--no-nanny", "--nthreads", str(slots), "--local-directory", str(self.folder)]
        options += [f"--preload={module}" for module in preload]
        started = [self._start("dask_worker", self.address, *options, **environment) for _ in range(count)]
        deadline = time.monotonic() + 120
        while len(set(self.client.nthreads()) - known) < count:
            assert time.monotonic() < deadline, (self.folder / "dask.log").read_text()
            time.sleep(0.05)
        self.workers += started
        return started

    def clear(self, keep=()):
        """Kill every other worker, and wait until the scheduler knows."""
        for worker in set(self.workers) - set(keep):
            worker.kill()
            worker.wait()
        self.workers = list(keep)
        while len(self.client.nthreads()) > len(keep):
            time.sleep(0.02)

    def _start(self, program, *arguments, host="127.0.0.1", within=(), **environment):
        command = [*within, sys.executable, "-P", "-m", f"distributed.cli.{program}", *arguments]
        command += ["--host", host, *NO_DASHBOARD]
        environment = os.environ | {"PYTHONPATH": str(SUPPORT)} | environment
        with (self.folder / "dask.log").open("a") as log:
            self.processes.append(subprocess.Popen(command, env=environment, stdout=log, stderr=log))
        return self.processes[-1]
