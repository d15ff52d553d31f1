"""Deployments on a real Prefect server, and shards on a real Dask cluster."""

import os
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import httpx
import psutil
import pytest
from distributed import LocalCluster

from benchmarks.measure import free_port
from docclean.errors import SetupError
from tests.helpers import BIN, ROOT, TEXT, docclean, page, wait_until


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    root, port = tmp_path_factory.mktemp("served"), free_port()
    (root / "in").mkdir()
    page().save(root / "in/first.png")
    (root / "in/empty.pdf").touch()
    quick = {"PREFECT_RUNNER_POLL_FREQUENCY": "1", "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "3"}
    environment = os.environ | quick | {"PREFECT_HOME": str(root / "prefect")}
    command = [
        BIN / "docclean",
        "serve",
        "in",
        "out",
        "--port",
        str(port),
        "--cron",
        "* * * * *",
        "--workers",
        "1",
        "--no-compare",
    ]
    with (root / "log").open("w") as log:
        server = psutil.Popen(command, cwd=root, env=environment, stdout=log, stderr=log)
    try:
        line = wait_until(lambda: re.search(r"PREFECT_API_URL=(\S+) .*--watch", (root / "log").read_text()))
        password = (root / f"prefect/docclean/password-{port}").read_text()
        with httpx.Client(base_url=line[1], auth=tuple(password.split(":")), trust_env=False, timeout=60) as api:
            wait_until(lambda: len(api.post("/deployments/filter").json()) == 3)
            yield root, line[0], api, environment | {"PREFECT_API_URL": line[1], "PREFECT_API_AUTH_STRING": password}
    finally:
        family = server.children(recursive=True)
        server.send_signal(signal.SIGINT)
        for process in psutil.wait_procs([server, *family], timeout=15)[1]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _logs(api, run):
    query = {"logs": {"flow_run_id": {"any_": [run["id"]]}}}
    return [entry["message"] for entry in api.post("/logs/filter", json=query).json()]


def test_a_run_by_hand_fails_on_a_new_failure_and_the_schedule_picks_up_a_later_file(served):
    root, pasted, api, _ = served

    def ended():
        query = {"flow_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED"]}}}, "sort": "START_TIME_ASC"}
        return api.post("/flow_runs/filter", json=query).json()

    by_hand = subprocess.run(pasted, shell=True, capture_output=True, text=True, timeout=240)
    assert re.search("finished (successfully|in state)", by_hand.stdout + by_hand.stderr)
    assert (root / "out/text/first.png.txt").read_text() == TEXT + "\n"
    written = (root / "out/pdf/first.png.pdf").stat().st_mtime_ns
    page("A later arrival").save(root / "in/.second.png")
    (root / "in/.second.png").rename(root / "in/second.png")
    wait_until((root / "out/text/second.png.txt").exists)
    wait_until(lambda: ended()[-1]["auto_scheduled"] and len(ended()) > 1)
    first, *later = ended()
    assert first["state_type"] == "FAILED" and first["state"]["message"].startswith("empty.pdf: The file is empty.")
    wait_until(lambda: "first.png: 1 page done." in _logs(api, first))
    logs = _logs(api, first)
    assert any(text.startswith("empty.pdf failed") for text in logs)
    assert not any("tenant" in text or "Traceback" in text for text in logs)
    assert "first.png, page 1" in {task["name"] for task in api.post("/task_runs/filter").json()}
    assert {run["state_type"] for run in later} == {"COMPLETED"}
    assert (root / "out/pdf/first.png.pdf").stat().st_mtime_ns == written
    its_own = {"artifacts": {"flow_run_id": {"any_": [first["id"]]}}}
    artifacts = {item["key"]: item["data"] for item in api.post("/artifacts/filter", json=its_own).json()}
    assert "empty.pdf" in artifacts["docclean-summary"] and artifacts["docclean-progress"] == 100
    assert "docclean-datasets" in artifacts
    assert api.get("/admin/settings").json()["server"]["analytics_enabled"] is False
    api.post(f"/deployments/{first['deployment_id']}/pause_deployment")


def test_only_its_owner_can_use_the_server(served):
    root, pasted, api, environment = served
    assert httpx.post(f"{api.base_url}deployments/filter", trust_env=False).status_code == 401
    [password] = root.glob("prefect/docclean/password-*")
    assert not password.stat().st_mode & 0o077 and password.read_text() not in pasted
    stranger = {name: value for name, value in environment.items() if name != "PREFECT_API_AUTH_STRING"}
    result = docclean("run", root / "in", root / "unused", env=stranger)
    assert result.returncode == SetupError.exit_code and "wants a password" in result.stderr


def test_a_runs_settings_overlay_the_served_ones(served, tmp_path):
    parameters = f""" --param output_dir={tmp_path} --param settings='{{"hocr": true}}'"""
    subprocess.run(served[1] + parameters, shell=True, capture_output=True, timeout=240)
    assert (tmp_path / "hocr/first.png.hocr").exists() and not (tmp_path / "text-raw").exists()


def test_a_second_folder_is_served_beside_the_first(served, tmp_path):
    root, _, api, environment = served
    command = [BIN / "docclean", "serve", root / "in", tmp_path / "second", "--port", str(api.base_url.port)]
    plain = {name: value for name, value in environment.items() if not name.startswith("PREFECT_API")}
    with subprocess.Popen(command, env=plain, stdout=subprocess.DEVNULL) as second:
        try:
            wait_until(lambda: len(api.post("/deployments/filter").json()) == 6)
        finally:
            second.terminate()
    outputs = {each["parameters"].get("output_dir"): each["name"] for each in api.post("/deployments/filter").json()}
    assert outputs[str(root / "out")] == "default" and outputs[str(tmp_path / "second")].startswith("second-")


@pytest.mark.parametrize("everyone", [False, True], ids=["Ctrl-C", "a service manager"])
def test_serving_stops_quietly_and_leaves_no_server(everyone, tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))  # so that only this runner makes a deployment ready
    (tmp_path / "in").mkdir()
    port = free_port()
    command = [BIN / "docclean", "serve", "in", "out", "--port", str(port), "--cron", "0 2 1 1 *"]
    serving = psutil.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, process_group=0)
    try:
        assert b"Serving" in serving.stdout.readline()
        password = (tmp_path / f"prefect/docclean/password-{port}").read_text().split(":")
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}", auth=tuple(password), trust_env=False, timeout=60
        ) as server:
            wait_until(
                lambda: any(found["status"] == "READY" for found in server.post("/api/deployments/filter").json())
            )
            assert server.get("/ui-settings").json()["api_url"] == f"http://127.0.0.1:{port}/api"
        family = [serving, *serving.children(recursive=True)]
        for process in family if everyone else []:
            process.terminate()
        if not everyone:
            os.killpg(serving.pid, signal.SIGINT)
        errors = serving.communicate(timeout=120)[1]
    finally:
        with suppress(psutil.NoSuchProcess):
            serving.kill()
    assert b"Traceback" not in errors and b"All deployments have been paused" in errors
    assert not psutil.wait_procs(family, timeout=15)[1]


def test_a_port_that_is_taken_is_named(tmp_path):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        result = docclean("serve", ROOT / "data/samples", tmp_path, "--port", port := taken.getsockname()[1])
    assert result.returncode == SetupError.exit_code and f"Port {port} cannot be used" in result.stderr


def test_shards_run_on_dask_and_survive_the_loss_of_a_worker(served, tmp_path):
    (source := tmp_path / "in").mkdir()
    for number in range(16):
        page().save(source / f"{number}.png")
    killed = []
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster:

        def kill_a_busy_worker():
            wait_until(lambda: list(tmp_path.glob("out/text/*")))
            busy = wait_until(lambda: [worker for worker in cluster.scheduler.workers.values() if worker.processing])
            killed.append(cluster.workers[busy[0].name].pid)
            os.kill(killed[0], signal.SIGKILL)

        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        result = docclean("run", source, tmp_path / "out", "--dask", cluster.scheduler_address, env=served[3])
    assert result.returncode == 0 and killed, result.stderr
    assert [path.read_text() for path in tmp_path.glob("out/text/*")] == [TEXT + "\n"] * 16


WATCH_FOR_PREFECT = """
import os, sys

def note(event, arguments):
    if event == "import" and arguments[0].startswith("prefect"):
        with open(os.environ["NOTES"], "a") as notes:
            print(os.getpid(), os.environ.get("DO_NOT_TRACK"), file=notes)

sys.addaudithook(note)
"""


@pytest.fixture
def nodes(tmp_path):
    """A scheduler and a worker as a user starts them, with none of our environment."""
    (watch := tmp_path / "watch.py").write_text(WATCH_FOR_PREFECT)
    environment = {name: os.environ[name] for name in ("PATH", "PREFECT_HOME")} | {"NOTES": tmp_path / "notes"}
    address, common = f"tcp://127.0.0.1:{free_port()}", ["--preload", watch, "--dashboard-address", "127.0.0.1:0"]
    commands = {"scheduler": ["--host", address], "worker": [address, "--nthreads", "1", "--no-nanny"]}
    started = {
        name: subprocess.Popen([BIN / "dask", name, *options, *common], env=environment)
        for name, options in commands.items()
    }
    yield address, started
    for node in started.values():
        node.kill()
        node.wait()


@pytest.mark.parametrize("lost", ["worker", "scheduler"])
def test_a_users_cluster_sends_no_telemetry_and_its_loss_ends_the_run(served, nodes, lost, tmp_path):
    (source := tmp_path / "in").mkdir()
    for number in range(40):
        page().save(source / f"{number}.png")
    address, started = nodes
    impatient = "from flows import cli, cluster; cluster.REPLACEMENT_SECONDS = 1; cli.main()"
    command = [sys.executable, "-c", impatient, "run", source, tmp_path / "out", "--dask", address]
    run = subprocess.Popen(command, env=served[3], stderr=subprocess.PIPE, text=True)
    try:
        wait_until(lambda: list(tmp_path.glob("out/text/*")))
        started[lost].kill()
        errors = run.communicate(timeout=120)[1]
    finally:
        run.kill()
    assert run.returncode == SetupError.exit_code and "or its last worker, is gone" in errors
    assert set((tmp_path / "notes").read_text().splitlines()) == {f"{node.pid} 1" for node in started.values()}


def test_the_entrypoints_of_prefect_yaml_are_our_flows():
    entrypoints = re.findall(r"entrypoint: (\S+)", (ROOT / "prefect.yaml").read_text())
    script = "import sys, prefect; print(*(prefect.flows.load_flow_from_entrypoint(e).name for e in sys.argv[1:]))"
    result = subprocess.run([sys.executable, "-c", script, *entrypoints], cwd=ROOT, capture_output=True, text=True)
    assert result.stdout.split() == ["clean-and-ocr", "train", "evaluate"], result.stderr
