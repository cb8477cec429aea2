"""Every command, its Python function and each HTTP route, on a small input and on a large one. Linux only."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
from measuring import PARAAF, best_time, print_markdown, run_command
from reference_data import arguments, trained
from tall_frame import write_tall_frame

import paraaf_keras as paraaf

FRAME = paraaf.load_structure("frame7-mixed")


def prepare(model):
    """Write the inputs into the working folder."""
    shutil.copy(model, "model.onnx")
    shutil.copy(model.with_suffix(".keras"), "model.keras")
    paraaf.write_template("shear", "shear.toml")
    write_tall_frame(Path("tall.toml"))
    data = paraaf.simulate(FRAME, 124_000, healthy=0.5, seed=77)
    for count in (1, 1000, 10_000):
        paraaf.write_modes(f"{count}.csv", list(data[:count].cases()))
    data[:1000].save("1000.npz")
    data.save("124000.npz")
    for minutes in (10, 100):
        paraaf.write_record(f"{minutes}min.csv", paraaf.simulate_record(FRAME, duration=60 * minutes, seed=minutes))
    for seed in range(200):
        path = f"healthy/{seed:03}.npz"
        paraaf.write_record(path, paraaf.simulate_record(FRAME, temperature=seed % 30, seed=1000 + seed))
        os.utime(path, (time.time() - 3600,) * 2)
    paraaf.learn(map(paraaf.read_record, healthy(30)), "detector.onnx")
    for count in (1, 100):
        Path(f"inbox{count}").mkdir()
        for path in healthy(200)[-count:]:
            os.link(path, f"inbox{count}/{path.name}")
        for name in (f"site{count}", f"python{count}"):
            keys = {
                "inbox": f"inbox{count}",
                "store": f"{name}.sqlite",
                "model": "model.onnx",
                "detector": "detector.onnx",
            }
            Path(f"{name}.toml").write_text("".join(f'{key} = "{value}"\n' for key, value in keys.items()))


def healthy(count):
    return sorted(Path("healthy").glob("*.npz"))[:count]


def predict(path):
    return [case.to_json()["verdict"] for case in paraaf.Predictor("model.onnx").predict_many(paraaf.read_modes(path))]


def plot(path):
    predictor = paraaf.Predictor("model.onnx")
    paraaf.plot_predictions([predictor.predict(paraaf.read_modes(path)[0])], predictor.card, "out.png")


def jobs():
    """The input's description, the command's words, and the same job in Python."""
    load = paraaf.load_structure
    yield "a template", "init beam a.toml", lambda: paraaf.write_template("beam", "b.toml")
    for size, file in (("5 elements", "shear.toml"), ("990 elements", "tall.toml")):
        yield size, f"modes {file}", lambda file=file: paraaf.compute_modes(load(file))
        yield size, f"sensors {file}", lambda file=file: paraaf.visibility(load(file))
    for size, file, count in (("70 elements", "frame7", 14), ("990 elements", "tall.toml", 30)):
        yield (
            size,
            f"sensors {file} --suggest {count}",
            lambda file=file, n=count: paraaf.suggest_sensors(load(file), n),
        )
    for count in (1000, 124_000):
        size, file = f"{count:,} samples", f"{count}.npz"
        yield size, f"simulate frame7-mixed --samples {count} --out out.npz", lambda n=count: paraaf.simulate(FRAME, n)
        yield (
            size,
            f"evaluate model.onnx {file}",
            lambda file=file: paraaf.evaluate("model.onnx", paraaf.load_dataset(file)),
        )
    for count in (1, 10_000):
        yield (
            f"{count:,} case{'s' * (count > 1)}",
            f"predict model.onnx {count}.csv --json",
            lambda n=count: predict(f"{n}.csv"),
        )
    yield "1 case", "predict model.onnx 1.csv --plot out.png", lambda: plot("1.csv")
    for minutes in (10, 100):
        size, file = f"{minutes} minutes of CSV", f"{minutes}min.csv"
        yield size, f"identify {file}", lambda file=file: paraaf.identify(paraaf.read_record(file))
        yield size, f"detect detector.onnx {file}", lambda file=file: paraaf.Detector("detector.onnx").detect_file(file)
    for count in (20, 200):
        words = f"learn {' '.join(map(str, healthy(count)))} --out out.onnx"
        yield f"{count} records", words, lambda n=count: paraaf.learn(map(paraaf.read_record, healthy(n)), "out.onnx")
    for count in (1, 100):
        size, site = f"{count} record{'s' * (count > 1)}", paraaf.load_site(f"python{count}.toml")
        yield size, f"monitor site{count}.toml --once", lambda site=site: list(paraaf.monitor(site, once=True))
        yield (
            size,
            f"history site{count}.toml --html out.html",
            lambda site=site: paraaf.write_history_page(site, "out.html"),
        )
    yield (
        "70 elements",
        "export model.keras --out exported.onnx",
        lambda: paraaf.export_onnx("model.keras", "exported.onnx"),
    )
    yield "5 elements", "train shear.toml --out out", lambda: paraaf.train(load("shear.toml"), "out")
    yield "effort 0.1", "demo --effort 0.1", lambda: paraaf.run_demo("demo", 0.1)


def commands():
    for size, words, function in jobs():
        seconds, megabytes = run_command(PARAAF, *words.split())
        name = " ".join([words.split()[0], *re.findall("--(?:suggest|plot|html|json)", words)])
        yield f"`{name}`", size, f"{seconds:.2f} s", f"{megabytes:.0f} MB", f"{best_time(function, repeat=1):.3g} s"


def routes():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    list(paraaf.monitor(paraaf.load_site("site100.toml"), once=True))
    record = paraaf.read_record("100min.csv")
    paraaf.write_record("100min.npz", replace(record, samples=record.samples.astype(np.float32)))
    server = subprocess.Popen([PARAAF, "serve", "site100.toml", "--port", str(port)], stderr=subprocess.DEVNULL)
    try:
        transport = httpx.HTTPTransport(retries=8)  # until the server listens
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", transport=transport, timeout=60) as client:
            for route, size, file in (
                ("/health", "100 records", None),
                ("/", "100 records", None),
                ("/predict", "1 case", "1.csv"),
                ("/predict", "1,000 cases", "1000.csv"),
                ("/detect", "10 minutes of CSV", "10min.csv"),
                ("/detect", "100 minutes of NumPy", "100min.npz"),
            ):
                request = client.build_request(
                    "POST" if file else "GET", route, content=file and Path(file).read_bytes()
                )
                seconds = best_time(lambda request=request: client.send(request).raise_for_status(), repeat=2)
                peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) / 1024
                yield f"`{request.method} {route}`", size, f"{1000 * seconds:.1f} ms", f"{peak:.0f} MB"
    finally:
        server.terminate()


if __name__ == "__main__":
    options = arguments(__doc__, ["commands", "routes"])
    onnx_file, _ = trained(options.models.resolve() / "frame7-mixed-field", "frame7-mixed")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        prepare(onnx_file)
        if "commands" in options.parts:
            print_markdown(["command", "input", "time", "peak memory", "in Python"], commands())
        if "routes" in options.parts:
            print_markdown(["route", "input", "time", "the server's peak so far"], routes())
