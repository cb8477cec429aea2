"""The monitor as a process that is killed, loses its broker, or runs out of disk. benchmarks/ has the long run."""

import random
import resource
import subprocess
import sys
import time

import pytest


def test_kills_and_a_broker_outage_lose_and_repeat_nothing(folder, broker, start, until):
    broker.start()
    got = broker.subscribe()
    folder.configure(broker.table())
    names = [folder.drop(loss={2: 0.25 * (number > 15)}).name for number in range(24)]
    chance = random.Random(0)
    for kill in range(4):
        if kill == 1:
            until(lambda: any("lost" in str(status) for status in got["/status"]))  # the last will
            broker.stop()
        process = start("monitor", folder.file)
        process.stdout.readline()
        until(lambda: got[""])
        time.sleep(chance.uniform(0, 0.1))
        process.kill()
        process.wait()

    process = start("monitor", folder.file)
    names.append(folder.drop().name)
    until(lambda: len(folder.entries()) == len(names))
    broker.start()
    until(lambda: got[""][-1]["record"] == names[-1])
    process.terminate()
    assert process.wait() == 0
    entries = folder.entries()
    assert [entry.record for entry in entries] == names
    assert list(dict.fromkeys(message["id"] for message in got[""])) == [entry.id for entry in entries]
    assert {message["id"] for message in got["/alarm"]} == {folder.alarms()[0].to_json()["id"]}


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_when_nothing_can_be_written_the_records_wait_and_the_broker_is_told(folder, broker, start, until):
    broker.start()
    got = broker.subscribe()
    names = [folder.configure(broker.table()).drop().name]
    process = start("monitor", folder.file, stderr=subprocess.DEVNULL)
    process.stdout.readline()
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (folder.site.store.stat().st_size, unlimited))
    names += [folder.drop().name for _ in range(6)]
    until(lambda: "Nothing can be stored" in str(got["/status"]))
    assert len(folder.entries()) < len(names)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    until(lambda: len(got[""]) == len(names))
    assert [entry.record for entry in folder.entries()] == [message["record"] for message in got[""]] == names
