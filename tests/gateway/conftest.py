import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import orjson
import pytest
from click.testing import CliRunner
from paho.mqtt import client as paho

from paraaf_keras.cli.main import main
from paraaf_keras.gateway.alarms import open_store
from paraaf_keras.gateway.clock import timestamp
from paraaf_keras.gateway.monitor import monitor
from paraaf_keras.gateway.results import Entry
from paraaf_keras.gateway.site import load_site
from paraaf_keras.gateway.status import Status
from paraaf_keras.signals.files import write_record
from paraaf_keras.simulation.ambient import simulate_record
from paraaf_keras.training.learning import learn

PARAAF = str(Path(sys.executable).with_name("paraaf"))


def _program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed: run .ci/system-packages")
    return found


def _until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.02)
    return value


@pytest.fixture(scope="session")
def program():
    return _program


@pytest.fixture(scope="session")
def until():
    return _until


@pytest.fixture(scope="session")
def simulate(shear4):
    return lambda seed, **options: simulate_record(shear4, rate=16, duration=900, damping=0.003, seed=seed, **options)


@pytest.fixture(scope="session")
def small_detector(simulate, tmp_path_factory):
    path = tmp_path_factory.mktemp("detector") / "detector.onnx"
    learn([simulate(1000 + seed) for seed in range(40)], path)
    return path


class Folder:
    """A site in a temporary folder."""

    def __init__(self, path, simulate):
        self.path, self.file, self.inbox = path, path / "site.toml", path / "records"
        self.inbox.mkdir()
        self._simulate, self._dropped = simulate, 0

    def configure(self, more="", parts=("model", "detector"), settle=0):
        lines = ['inbox = "records"', 'store = "history.sqlite"', f"settle_seconds = {settle}"]
        self.file.write_text("\n".join([*lines, *(f'{part} = "{part}.onnx"' for part in parts), more]))
        self.site = load_site(self.file)
        return self

    def drop(self, name=None, hours_ago=None, celsius=None, **options):
        """Put a new record in the inbox, with time stamps if it has an age."""
        self._dropped += 1
        path = self.inbox / (name or f"{self._dropped:04}.npz")
        start = hours_ago and datetime.now(UTC) - timedelta(hours=hours_ago)
        temperatures = {} if celsius is None else {"air": celsius}
        write_record(path, replace(self._simulate(self._dropped, **options), start=start, temperatures=temperatures))
        return path

    def run(self):
        return list(monitor(self.site, once=True))

    def store(self, **options):
        return open_store(self.site, **options)

    def state(self):
        with self.store() as store:
            return Status.of(self.site, store).state.key

    def entries(self):
        with self.store() as store:
            return list(store.entries())

    def alarms(self):
        with self.store() as store:
            return store.alarms()


@pytest.fixture
def bare(tmp_path, simulate):
    """A site whose model files do not exist."""
    return Folder(tmp_path, simulate).configure()


@pytest.fixture
def folder(bare, small_model, small_detector):
    shutil.copy(small_model, bare.path / "model.onnx")
    shutil.copy(small_detector, bare.path / "detector.onnx")
    return bare


@pytest.fixture
def entry():
    """Makes the entry with a given number."""

    def make(number, verdict="no_damage_found", **fields):
        defaults = {"record": f"{number}.csv", "reason": "Because.", "time": timestamp()}
        return Entry(id=f"id{number}", digest=f"digest{number}", verdict=verdict, **defaults | fields)

    return make


@pytest.fixture
def paraaf():
    """Runs a command. The result's `lines` are its JSON objects."""

    def run(*words):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        result.lines = [orjson.loads(line) for line in result.stdout.splitlines()] if "--json" in words else None
        return result

    return run


@pytest.fixture
def start():
    """Starts `paraaf` commands, and kills those that outlive the test."""
    started = []

    def launch(*words, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        started.append(subprocess.Popen([PARAAF, *map(str, words)], **options))
        return started[-1]

    yield launch
    for process in started:
        with process:
            process.kill()


class Mosquitto:
    """A broker on loopback that keeps its sessions over a restart."""

    def __init__(self, folder):
        self.folder, self._process, self._clients = folder, None, []
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def start(self, settings="allow_anonymous true"):
        config = self.folder / "mosquitto.conf"
        stay_root = "user root\n" if os.geteuid() == 0 else ""
        config.write_text(
            f"{stay_root}persistence true\npersistence_location {self.folder}/\nmax_queued_messages 0\n"
            f"listener {self.port} 127.0.0.1\n{settings}\n"
        )
        self._process = subprocess.Popen([_program("mosquitto"), "-c", config], stderr=subprocess.DEVNULL)
        _until(self._listening)

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    def close(self):
        for client in self._clients:
            client.disconnect()
            client.loop_stop()
        self.stop()

    def table(self, more=""):
        return f'[mqtt]\nhost = "localhost"\nport = {self.port}\ntopic = "shm/test"\n{more}'

    def subscribe(self, prepare=lambda client: None, topic="shm/test"):
        """The payloads that arrive from now on, by subtopic."""
        got, subscribed = {"": [], "/alarm": [], "/status": []}, []

        def receive(client, userdata, message):
            got[message.topic.removeprefix(topic)].append(orjson.loads(message.payload) | {"qos": message.qos})

        client = paho.Client(paho.CallbackAPIVersion.VERSION2, f"reader{len(self._clients)}", clean_session=False)
        client.on_message, client.on_subscribe = receive, lambda *_: subscribed.append(True)
        client.reconnect_delay_set(1, 1)
        prepare(client)
        client.connect("localhost", self.port)
        client.subscribe(f"{topic}/#", qos=1)
        client.loop_start()
        self._clients.append(client)
        _until(lambda: subscribed)
        return got

    def _listening(self):
        assert self._process.poll() is None, "Mosquitto did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
def broker(tmp_path_factory):
    with closing(Mosquitto(tmp_path_factory.mktemp("broker"))) as mosquitto:
        yield mosquitto
