"""Prints the logits of each graph in a folder, for the inputs beside it, as JSON."""

import json
import sys
from pathlib import Path

import numpy as np

from edgerotor.runtimes import installed, open_network

logits = {
    path.name: open_network(runtime, path.read_bytes())(np.load(path.with_suffix(".npy"))).tolist()
    for runtime in installed()
    for path in Path(sys.argv[1]).glob(f"*.{runtime}")
}
print(json.dumps(logits))
