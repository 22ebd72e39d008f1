"""Runs the manual's snippets and commands, and follows its links."""

import gzip
import re
import shlex
import struct
import textwrap
from pathlib import Path

import numpy as np
import pytest
import scipy.fft
from sklearn.datasets import load_iris

import orthonet as on
from orthonet.sklearn import OrthoClassifier

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(f"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands():
    for page in PAGES:
        for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
            # The experiments are slow, and have tests of their own.
            if line.startswith("orthonet ") and "reproduce features" not in line:
                yield pytest.param(shlex.split(line, comments=True)[1:], id=f"{page.stem}: {line}")


@pytest.fixture
def files(tmp_path, monkeypatch, rng):
    """The files that the manual's examples speak of."""
    monkeypatch.chdir(tmp_path)
    rows = rng.normal(size=(40, 256))
    arrays = {"inputs": rows, "rows": rows, "matrix": on.Transform.known("haar", 16).to_dense()}
    arrays |= dict.fromkeys(["targets", "spectra"], scipy.fft.dct(rows, norm="ortho"))
    arrays["laplacian"] = 2 * np.eye(12) - np.eye(12, k=1) - np.eye(12, k=-1)
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)
    np.savetxt("signal.csv", rows.ravel())
    np.savetxt("data.csv", rows[:, :16], delimiter=",")
    images, labels = (rng.integers(3, size=shape, dtype=np.uint8) for shape in [(60, 8, 8), 60])
    for name, values in {"images": images, "labels": labels}.items():
        header = struct.pack(f">I{values.ndim}I", 0x800 + values.ndim, *values.shape)
        Path(f"{name}.idx.gz").write_bytes(gzip.compress(header + values.tobytes()))
    OrthoClassifier((8,), max_iter=2).fit(images.reshape(60, -1), labels).save("digits.safetensors")
    on.Transform.known("dct2", 256).save("t.safetensors")

    X, y = load_iris(return_X_y=True, as_frame=True)
    species = y.map(dict(enumerate(["setosa", "versicolor", "virginica"]))).rename("species")
    for name in ("table", "new", "test"):
        X.assign(species=species, id=X.index).to_csv(f"{name}.csv", index=False)
    model = OrthoClassifier((8,), max_iter=2, random_state=0).fit(X, species)
    for name in ("m", "model"):
        model.save(f"{name}.safetensors")
    return {"on": on, "x": rows}


@pytest.mark.parametrize("arguments", list(commands()))
def test_commands_run(arguments, files, program):
    program(*arguments)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.stem)
def test_snippets_run(page, files):
    code = "".join(blocks(page, "python"))
    if "torch" in code:
        torch = pytest.importorskip("torch")
        if page.stem == "cuda" and not torch.cuda.is_available():
            pytest.skip("there is no GPU")
    exec(compile(code, page, "exec"), files)


def test_the_cpp_snippets_are_those_that_build_against_the_installed_library():
    sources = [path.read_text() for path in (ROOT / "tests" / "installed").glob("*.cpp")]
    # CUDA's is a fragment, which needs a GPU.
    for block in (b for page in PAGES if page.stem != "cuda" for b in blocks(page, "cpp")):
        assert any(block in text or textwrap.indent(block, "  ") in text for text in sources)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = "".join(page.read_text().split("```")[::2])
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
