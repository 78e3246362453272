"""Cuts the links of a cluster of three hosts, and prints what the coordinator saw.

    coordinator ── scheduler and the near worker ── the far worker

Each host is a network namespace. Run this in a new one, with `unshare`, so that no real network is touched.
"""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import anyio
from clusters import Cluster

from refold.events.checks import Limits, Task
from refold.events.concurrency import side_by_side
from refold.runtime.interruption import Interrupted
from refold.runtime.verifiers.cluster import members, open_cluster


def new_host(stack):
    """The id of a process that holds a namespace open, and the command that enters it."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    holder = stack.enter_context(subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; cat"], **pipes))
    holder.stdout.readline()
    return holder.pid, ["nsenter", "--net", "--target", str(holder.pid)]


def ip(within, *commands):
    subprocess.run([*within, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def bring_up(within, link, address):
    ip(within, "link set lo up", f"address add {address}/24 dev {link}", f"link set {link} up")


async def scenario(cluster, names, hub):
    async def check(number):
        task = Task(str(number), "f", "probe", f"theorem t{number}\nproof\n")
        return names[int((await checker.check(task, "slow", Limits())).reasons[0])]

    async def refusal(work):
        try:
            await work
        except Interrupted as interruption:
            return str(interruption)

    async with open_cluster(cluster.address) as checker:
        seen = {"before": sorted(set(await side_by_side(check, range(20))))}
        ip(hub, "link set to-far down")
        seen["after"] = sorted(set(await side_by_side(check, range(20))))
        members.CONNECT_SECONDS = members.EMPTY_SECONDS = 0.5
        ip(hub, "link set to-coordinator down")
        return seen | {"check": await refusal(check(0)), "call": await refusal(checker.wait_for_worker())}


def main(folder):
    members.CONNECT_SECONDS = members.EMPTY_SECONDS = 60.0
    os.environ["DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP"] = "11s"  # the least that Dask allows
    with ExitStack() as stack:
        (hub_id, hub), (far_id, far) = new_host(stack), new_host(stack)
        ip((), f"link add to-hub type veth peer name to-coordinator netns {hub_id}")
        ip(hub, f"link add to-far type veth peer name to-hub netns {far_id}")
        bring_up((), "to-hub", "10.0.1.2")
        bring_up(hub, "to-coordinator", "10.0.1.1")
        bring_up(hub, "to-far", "10.0.2.1")
        bring_up(far, "to-hub", "10.0.2.2")
        ip(far, "route add default via 10.0.2.1")
        cluster = stack.enter_context(Cluster(folder, "10.0.1.1", hub))
        stack.callback(ip, hub, "link set to-coordinator up")
        (near_one,) = cluster.add_workers(preload=["probe"], host="10.0.1.1", within=hub)
        (far_one,) = cluster.add_workers(preload=["probe"], host="10.0.2.2", within=far)
        print(json.dumps(anyio.run(scenario, cluster, {near_one.pid: "near", far_one.pid: "far"}, hub)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
