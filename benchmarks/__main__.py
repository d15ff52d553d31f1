"""Time each feature beside its peer or baseline, on the scans of a folder."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import peers, scale, speed
from benchmarks.inputs import Inputs

SPEED = peers.peers, peers.one_page, speed.overhead, speed.network, speed.engines, speed.commands, speed.deployment
BENCHMARKS = {function.__name__: function for function in (*SPEED, scale.long_file, scale.archive, scale.kills)}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("scans", type=Path)
parser.add_argument("--pages", type=int, default=40)
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
options = parser.parse_args()
for name in options.only:
    with tempfile.TemporaryDirectory() as work:
        BENCHMARKS[name](Inputs(options.scans, Path(work), options.pages, options.repeats))
