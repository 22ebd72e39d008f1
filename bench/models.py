"""Train orthonet's models side by side with scikit-learn's MLP, LightGBM and PyTorch.

    python bench/models.py --data DIR [tables | TABLE... | mnist | epoch | reward | unrewarded]

DIR holds tables/ and mnist/ as docs/performance-models.md describes. Everything runs with its
defaults, on the same rows and the same number of threads. orthonet's time is that of the whole
program, from reading the file to saving the model; a peer's is that of `fit` alone. Results collect
in --results, so the parts may run one at a time.
"""

from __future__ import annotations

import argparse
import contextlib
import gzip
import io
import json
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

Figures = dict[str, float]
SPLITS = 3
PARTS = ["tables", "mnist", "epoch", "reward", "unrewarded"]


@dataclass
class Table:
    load: Callable[[], Any]
    target: str | int
    task: str


def packaged(package: str, path: str) -> Any:
    return pd.read_csv(str(distribution(package).locate_file(f"{package}/{path}")))


def tables(data: Path) -> dict[str, Table]:
    def shared(name: str, **options: Any) -> Callable[[], Any]:
        return partial(pd.read_csv, data / "tables" / name, **options)

    def bundled(name: str) -> Callable[[], Any]:
        return lambda: getattr(datasets, f"load_{name}")(as_frame=True).frame

    def auto() -> Any:
        return packaged("plotnine", "data/mpg.csv").drop(columns="cty")

    adult = shared("adult.data", header=None, skipinitialspace=True)
    diamonds = partial(packaged, "plotnine", "data/diamonds.csv")
    affairs = partial(packaged, "statsmodels", "datasets/fair/fair.csv")
    return {
        "adult": Table(adult, 14, "classification"),
        "letter": Table(shared("letter-recognition.data", header=None), 0, "classification"),
        "housing": Table(shared("housing.csv"), "median_house_value", "regression"),
        "wine": Table(shared("winequality-red.csv", sep=";"), "quality", "regression"),
        "diamonds": Table(diamonds, "price", "regression"),
        "marriage": Table(affairs, "rate_marriage", "regression"),
        "digits": Table(bundled("digits"), "target", "classification"),
        "cancer": Table(bundled("breast_cancer"), "target", "classification"),
        "diabetes": Table(bundled("diabetes"), "target", "regression"),
        "mpg": Table(auto, "hwy", "regression"),
    }


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def means(runs: list[Figures]) -> Figures:
    return {name: statistics.mean(run[name] for run in runs) for name in runs[0]}


@dataclass
class Bench:
    program: Path
    data: Path
    threads: int
    scratch: Path

    def orthonet(self, *arguments: object) -> Any:
        command = [self.program, *arguments, "--json", "--threads", self.threads]
        result = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE)
        return json.loads(result.stdout)

    def train(self, *arguments: object) -> dict[str, Any]:
        """The report of `orthonet train`, with the program's wall time as its seconds."""
        start = time.perf_counter()
        report = self.orthonet("train", *arguments, "-o", self.scratch / "model")
        return {**report, "seconds": time.perf_counter() - start}

    def evaluate(self, *files: Path) -> Any:
        return self.orthonet("evaluate", self.scratch / "model", *files)

    def ours(self, table: Table, train: Any, test: Any, seed: int, *options: object) -> Figures:
        files = self.scratch / "train.csv", self.scratch / "test.csv"
        for frame, path in zip((train, test), files, strict=True):
            frame.to_csv(path, index=False, header=isinstance(table.target, str))
        position = train.columns.get_loc(table.target) + 1
        report = self.train(
            files[0], "--target", position, "--task", table.task, "--seed", seed, *options
        )
        score = self.evaluate(files[1])
        error = score["rmse"] / score["baseline_rmse"] if "rmse" in score else 1 - score["accuracy"]
        kept = ("seconds", "raw_measure", "raw_correlation_measure", "raw_effective_rank")
        figures = {"error": error, "1 - measure": self.measure_shortfall(files[0])}
        return figures | {name: report[name] for name in kept}

    def measure_shortfall(self, rows: Path) -> float:
        """How far the worse form of the measure is from 1, on the features that `predict` gives."""
        path = self.scratch / "features.npy"
        self.orthonet("predict", self.scratch / "model", rows, "--features", "-o", path)
        features = np.load(path).T
        forms = np.cov(features), np.corrcoef(features)
        return max(float(1 - np.sum(k.diagonal() ** 2) / np.sum(k**2)) for k in forms)

    def peers(self, table: Table, train: Any, test: Any, seed: int) -> Figures:
        from lightgbm import LGBMClassifier, LGBMRegressor

        inputs = train.drop(columns=table.target)
        is_number = inputs.dtypes.map(pd.api.types.is_numeric_dtype).to_numpy()
        encoder = make_column_transformer(
            (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), is_number),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ~is_number),
        )
        x, x_test = encoder.fit_transform(inputs), encoder.transform(test[inputs.columns])
        y, y_test = train[table.target].to_numpy(), test[table.target].to_numpy()
        settings: Any = {"random_state": seed, "n_jobs": self.threads, "verbose": -1}
        models: dict[str, Any] = {
            "mlp": MLPClassifier(random_state=seed),
            "lightgbm": LGBMClassifier(**settings),
        }
        if table.task == "regression":
            mlp = MLPRegressor(random_state=seed)
            models["mlp"] = TransformedTargetRegressor(mlp, transformer=StandardScaler())
            models["lightgbm"] = LGBMRegressor(**settings)
        figures = {}
        for name, model in models.items():
            figures[f"{name} seconds"] = seconds(partial(model.fit, x, y))
            predicted = model.predict(x_test)
            figures[f"{name} error"] = float(
                np.sqrt(np.mean((predicted - y_test) ** 2)) / np.std(y_test)
                if table.task == "regression"
                else np.mean(predicted != y_test)
            )
        return figures

    def on_splits(self, name: str, run: Callable[[Table, Any, Any, int], Figures]) -> Figures:
        table = tables(self.data)[name]
        frame = table.load()
        runs = []
        for seed in range(SPLITS):
            train, test = train_test_split(frame, test_size=0.25, random_state=seed)
            runs.append(run(table, train, test, seed))
        return {"rows": len(frame), **means(runs)}

    def table(self, name: str) -> Figures:
        return self.on_splits(name, lambda *split: self.ours(*split) | self.peers(*split))

    def reward(self) -> dict[str, Figures]:
        def under(*options: object) -> Figures:
            return self.on_splits("letter", lambda *split: self.ours(*split, *options))

        return {
            "w = 0": under("-w", 0),
            "the paper's, w = 0.05": under("-w", 0.05, "--measure", "covariance"),
            "default": under(),
        }

    def unrewarded(self) -> dict[str, Figures]:
        """Every table at w = 0, to set beside the defaults."""
        return {
            name: self.on_splits(name, lambda *split: self.ours(*split, "-w", 0))
            for name in tables(self.data)
        }

    def mnist_files(self, part: str) -> list[Path]:
        names = f"{part}-images-idx3-ubyte.gz", f"{part}-labels-idx1-ubyte.gz"
        return [self.data / "mnist" / name for name in names]

    def mnist_arrays(self, part: str) -> tuple[Any, Any]:
        images, labels = (gzip.decompress(path.read_bytes()) for path in self.mnist_files(part))
        pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)
        return pixels.astype(np.float32) / 255, np.frombuffer(labels, np.uint8, offset=8)

    def mnist(self) -> dict[str, Figures]:
        mlp = MLPClassifier(random_state=0)
        results = {
            "mlp": {
                "seconds": seconds(partial(mlp.fit, *self.mnist_arrays("train"))),
                "accuracy": mlp.score(*self.mnist_arrays("t10k")),
                "weights": sum(array.size for array in mlp.coefs_ + mlp.intercepts_),
            }
        }
        for layer in ("dense", "butterfly"):
            runs = []
            for seed in range(SPLITS):
                report = self.train(*self.mnist_files("train"), "--layer", layer, "--seed", seed)
                report |= {"accuracy": self.evaluate(*self.mnist_files("t10k"))["accuracy"]}
                runs.append({name: report[name] for name in results["mlp"]})
            results[layer] = means(runs) | {"lowest": min(run["accuracy"] for run in runs)}
        return results

    def epoch(self) -> dict[str, Figures]:
        """784-256-64-10 with ReLU and Adam, 128 rows a step, in float32. The rivals take
        turns, and each time is the median of their epochs, without the first of a turn."""
        x, y = self.mnist_arrays("train")

        # The peers take as long on any pixels, but orthonet skips blank ones. Noise leaves none.
        pixels, labels = self.mnist_files("train")
        noisy = self.scratch / "noisy.npy"
        np.save(noisy, x + np.random.default_rng(0).random(x.shape, np.float32) / 255)

        # Each of these returns the clock's reading after every epoch.
        def ours(images: Path, weight: float) -> list[float]:
            options = "--scaling shared --hidden 256,64 --batch-size 128 --epochs 7 --dropout 0"
            options += f" --validation-fraction 0 --head trained -w {weight}"
            self.train(images, labels, "--curves", self.scratch / "curves.csv", *options.split())
            return list(pd.read_csv(self.scratch / "curves.csv")["seconds"])

        def scikit_learn() -> list[float]:
            """It has no hook, but prints a line after each epoch."""
            clock = LineClock()
            with contextlib.redirect_stdout(clock):
                MLPClassifier((256, 64), batch_size=128, max_iter=3, verbose=True).fit(x, y)
            return clock.readings

        rivals: dict[str, Callable[[], list[float]]] = {
            "orthonet": partial(ours, pixels, 0),
            "orthonet with the reward": partial(ours, pixels, 0.05),
            "orthonet, no blank pixels": partial(ours, noisy, 0),
            "pytorch": partial(train_in_pytorch, x, y, self.threads, 4),
            "scikit-learn": scikit_learn,
        }
        times: dict[str, list[float]] = {name: [] for name in rivals}
        for _ in range(6):
            for name, run in rivals.items():
                times[name].extend(np.diff(run()))
        quartiles = ("lower quartile", "seconds", "upper quartile")
        return {
            name: dict(zip(quartiles, statistics.quantiles(values, n=4), strict=True))
            for name, values in times.items()
        }


class LineClock(io.StringIO):
    def __init__(self) -> None:
        super().__init__()
        self.readings: list[float] = []

    def write(self, text: str) -> int:
        self.readings += [time.perf_counter()] * text.count("\n")
        return len(text)


def train_in_pytorch(x: Any, y: Any, threads: int, epochs: int) -> list[float]:
    """At its best: tensors in memory, no DataLoader, fused Adam, and subnormal numbers flushed."""
    import torch

    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    linear, relu = torch.nn.Linear, torch.nn.ReLU
    network = torch.nn.Sequential(linear(784, 256), relu(), linear(256, 64), relu(), linear(64, 10))
    optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.95), fused=True)
    inputs, labels = torch.from_numpy(x), torch.from_numpy(y.astype(np.int64))
    readings = []
    for _ in range(epochs):
        for batch in torch.randperm(len(inputs)).split(128):
            optimizer.zero_grad()
            outputs = network(inputs.index_select(0, batch))
            torch.nn.functional.cross_entropy(outputs, labels[batch]).backward()
            optimizer.step()
        readings.append(time.perf_counter())
    torch.set_flush_denormal(False)
    return readings


def show(results: dict[str, dict[str, Figures]]) -> None:
    for part, rows in results.items():
        frame = pd.DataFrame(rows).T
        if part == "unrewarded" and "tables" in results:
            kept = ["error", "raw_effective_rank"]
            frame = (pd.DataFrame(results["tables"]).T[kept] / frame[kept]).add_suffix(" / w = 0")
        if part == "tables":
            frame = frame.drop(columns=frame.filter(like="raw_").columns)
            for peer in ("mlp", "lightgbm"):
                frame[f"error / {peer}"] = frame["error"] / frame[f"{peer} error"]
        if not (ratios := frame.filter(like="/")).empty:
            frame.loc["geometric mean"] = np.exp(np.log(ratios).mean())
        print(f"\n{part}\n{frame.to_string(float_format='{:.5g}'.format, na_rep='')}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--program", type=Path, default=Path("build/release/orthonet"))
    parser.add_argument("--results", type=Path, default=Path("build/models.json"))
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    names = list(tables(arguments.data))
    if unknown := set(arguments.parts) - {*names, *PARTS}:
        parser.error(f"there is no part {', '.join(unknown)}; the tables are {', '.join(names)}")
    warnings.simplefilter("ignore", ConvergenceWarning)

    results = json.loads(arguments.results.read_text()) if arguments.results.exists() else {}
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(arguments.threads):
        bench = Bench(arguments.program, arguments.data, arguments.threads, Path(scratch))
        for part in arguments.parts:
            if part == "tables" or part in names:
                for name in names if part == "tables" else [part]:
                    results.setdefault("tables", {})[name] = bench.table(name)
            else:
                results[part] = getattr(bench, part)()
            arguments.results.write_text(json.dumps(results, indent=1))
    show(results)


if __name__ == "__main__":
    main()
