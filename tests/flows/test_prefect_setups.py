"""The servers that we start, in the set-ups that users have."""

import os
import socket
import sqlite3
import subprocess
import sys

import httpx
import psutil
import pytest

from tests.helpers import BIN, page, wait_until


@pytest.fixture
def environment(tmp_path):
    (tmp_path / "in").mkdir()
    return os.environ | {"PREFECT_HOME": str(tmp_path / "prefect")}


def states(tmp_path):
    return [
        state
        for (state,) in sqlite3.connect(tmp_path / "prefect/prefect.db").execute("SELECT state_type FROM flow_run")
    ]


def test_two_first_runs_at_once_with_a_proxy_an_empty_profile_and_a_password(tmp_path, environment):
    (tmp_path / "prefect").mkdir()
    (tmp_path / "prefect/profiles.toml").write_text('active = "new"\n[profiles.new]\n')
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        environment = {name: value for name, value in environment.items() if name.lower() != "no_proxy"}
        environment["http_proxy"] = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        runs = [
            subprocess.Popen(
                [BIN / "docclean", "run", "in", out], cwd=tmp_path, env=environment | more, stderr=subprocess.PIPE
            )
            for out, more in (("one", {}), ("two", {"PREFECT_SERVER_API_AUTH_STRING": "admin:own"}))
        ]
        assert [(run.communicate(timeout=200)[1], run.returncode) for run in runs] == [(b"", 0)] * 2
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert states(tmp_path) == ["COMPLETED"] * 2


def test_a_library_calls_server_wants_a_password_and_a_killed_run_does_not_stay_running(tmp_path, environment):
    for number in range(30):
        page().save(tmp_path / f"in/{number}.png")
    code = "from flows.clean_and_ocr import clean_and_ocr; clean_and_ocr('in', 'out')"
    run = psutil.Popen([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    try:
        wait_until((tmp_path / "out/.docclean/ledger.sqlite").exists)
        family = run.children(recursive=True)
        [port] = [each.laddr.port for child in family for each in child.net_connections() if each.status == "LISTEN"]
        assert (
            httpx.post(f"http://127.0.0.1:{port}/api/flow_runs/filter", trust_env=False, timeout=60).status_code == 401
        )
    finally:
        run.kill()
    wait_until(lambda: states(tmp_path) == ["CRASHED"], 60)


def test_old_runs_leave_the_database_with_their_artifacts(tmp_path, environment):
    page().save(tmp_path / "in/only.png")
    code = "import flows.records, flows.clean_and_ocr as f; flows.records.RUNS_KEPT = 1; "
    code += "assert [len(f.clean_and_ocr('in', 'out').pages) for _ in range(4)] == [1] * 4"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
    [(owners,)] = sqlite3.connect(tmp_path / "prefect/prefect.db").execute(
        "SELECT count(DISTINCT flow_run_id) FROM artifact"
    )
    assert len(states(tmp_path)) == owners == 2
