"""Install the peers apart from earwitness, and time both sides of each stage."""

import argparse
import os
from pathlib import Path

from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks.peers import mixtures, pipelines, signals, startup, vectors
from benchmarks.peers.bench import HEADER, Bench
from benchmarks.peers.installs import Peers
from benchmarks.peers.speech import Speech

STAGES = {
    "cepstra": signals.cepstra,
    "em": mixtures.em,
    "map": mixtures.adaptation,
    "top-5": mixtures.scoring,
    "svm": vectors.svm,
    "extraction": vectors.extraction,
    "plda": vectors.plda,
    "metrics": vectors.error_rates,
    "network": signals.network,
    "gmm": pipelines.gmm,
    "ivector": pipelines.ivector,
    "start-up": startup.start_up,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with background and eval, at 16 kHz")
    parser.add_argument("telephone", type=Path, help="the same at 8 kHz")
    parser.add_argument("--work", type=Path, required=True, help="keeps the peers between runs")
    parser.add_argument("--stage", nargs="+", choices=STAGES, default=list(STAGES))
    parser.add_argument("--network", type=Path, help="CAM++, in place of the download")
    arguments = parser.parse_args()
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    work = arguments.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    speech = Speech(arguments.corpus.resolve(), arguments.telephone.resolve(), work / "speech")
    bench = Bench(Peers(work), speech, arguments.network)
    print("BLAS kernels:", *{library.get("architecture") or "" for library in threadpool_info()})
    print(f"\n{HEADER}")
    with threadpool_limits(1):
        for stage in arguments.stage:
            for row in STAGES[stage](bench):
                print(row, flush=True)


if __name__ == "__main__":
    main()
