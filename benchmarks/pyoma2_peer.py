"""pyOMA2 on .npy records, for identification.py. It runs in any Python that has pyOMA_2, and prints JSON lines.

Usage: python pyoma2_peer.py RATE DECIMATION BLOCK_ROWS MAX_ORDER STEP RECORD.npy...
"""

import json
import sys
import time

import numpy as np
from pyoma2.algorithms import SSI
from pyoma2.algorithms.data.run_params import Clustering
from pyoma2.setup import SingleSetup

rate, decimation, block_rows, max_order, step = map(int, sys.argv[1:6])
for path in sys.argv[6:]:
    samples = np.load(path)
    start = time.perf_counter()
    setup = SingleSetup(samples, fs=rate)
    if decimation > 1:
        setup.decimate_data(q=decimation)
    ssi = SSI(name="ssi", method="cov_R", br=block_rows, ordmax=max_order, step=step)
    setup.add_algorithms(ssi)
    setup.run_all()
    ssi.add_clustering(Clustering(name="auto", quick="hier_avg"))
    ssi.run_clustering("auto")
    seconds = time.perf_counter() - start
    found = ssi.result.clustering_results["auto"]
    columns = {"frequencies": found.Fn, "damping": found.Xi, "real": found.Phi.real.T, "imag": found.Phi.imag.T}
    print(json.dumps({"seconds": seconds} | {name: values.tolist() for name, values in columns.items()}))
