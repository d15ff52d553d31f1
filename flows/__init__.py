"""Prefect flows, their deployments, and the command line."""

import os

# Prefect reads these when it is first imported, and the servers and workers that it starts inherit them.
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
os.environ["PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY"] = "false"
os.environ["DO_NOT_TRACK"] = "1"
# Prefect's client would send a proxy what is meant for a server on this machine, with its password.
_direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
if "127.0.0.1" not in _direct and _direct != "*":
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = f"127.0.0.1,localhost,{_direct}".rstrip(",")
