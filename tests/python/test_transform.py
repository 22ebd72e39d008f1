import copy
import multiprocessing
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import safetensors
import scipy.fft
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import aslinearoperator, lsqr

import orthonet as on


def packed_rfft(x):
    n = x.shape[-1]
    spectrum = scipy.fft.rfft(x, norm="ortho")
    pairs = np.sqrt(2) * np.ascontiguousarray(spectrum[..., 1:-1]).view(float)
    return np.concatenate([spectrum[..., :1].real, pairs, spectrum[..., -1:].real], -1)[..., :n]


def haar(x):
    if x.shape[-1] == 1:
        return x
    even, odd = x[..., ::2], x[..., 1::2]
    return np.concatenate([haar((even + odd) / np.sqrt(2)), (even - odd) / np.sqrt(2)], -1)


ORACLES = {
    **{f"dct{k}": lambda x, k=k: scipy.fft.dct(x, k, norm="ortho") for k in (2, 3, 4)},
    **{f"dst{k}": lambda x, k=k: scipy.fft.dst(x, k, norm="ortho") for k in (2, 3, 4)},
    "dft": lambda x: scipy.fft.fft(x, norm="ortho"),
    "rfft": packed_rfft,
    "hartley": lambda x: ((1 + 1j) * scipy.fft.fft(x, norm="ortho")).real,
    "hadamard": lambda x: x @ scipy.linalg.hadamard(x.shape[-1]) / np.sqrt(x.shape[-1]),
    "haar": haar,
}


def expected(name, x, axis):
    lines = np.moveaxis(x, axis, -1)
    result = ORACLES[name](lines.real.astype(float))
    if np.iscomplexobj(x):
        result = result + 1j * ORACLES[name](lines.imag.astype(float))
    return np.moveaxis(result, -1, axis)


@st.composite
def laid_out(draw, shape, dtype):
    """A random array whose axes lie in any order, with gaps, and some backwards."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 1, 1, 2, -1])) for _ in shape]
    spare = draw(st.sampled_from([0, 0, 3]))
    rng = np.random.default_rng(draw(st.integers(0, 9)))
    whole = [shape[axis] * abs(steps[axis]) + spare for axis in order]
    values = 20 * rng.normal(size=whole)
    if np.dtype(dtype).kind == "c":
        values = values + 20j * rng.normal(size=whole)
    values = values.astype(dtype).transpose(np.argsort(order))
    return values[tuple(slice(None, None, s) for s in steps)][tuple(map(slice, shape))]


def test_every_known_name_has_an_oracle():
    assert sorted(on.Transform.known_names()) == sorted(ORACLES)


@settings(max_examples=600)
@given(st.data())
def test_the_catalogue_matches_scipy_on_any_array(data):
    name = data.draw(st.sampled_from(sorted(ORACLES)))
    size = 2 ** data.draw(st.integers(0, 8))
    shape = data.draw(st.lists(st.sampled_from([0, 1, 2, 3, 5, 8, 17, 40]), max_size=3))
    shape = [min(side, 3) for side in shape[:-2]] + shape[-2:]
    axis = data.draw(st.integers(0, len(shape)))
    shape.insert(axis, size)
    dtype = data.draw(st.sampled_from(["f4", "f8", "f4", "f8", "c8", "c16", "f2", "i2", ">f8"]))
    x = data.draw(laid_out(shape, dtype))
    x.flags.writeable = data.draw(st.booleans())
    axis -= data.draw(st.sampled_from([0, len(shape)]))

    transform = on.Transform.known(name, size)
    y = transform(x, axis=axis)
    is_single = dtype in ("f2", "f4", "c8")
    is_complex = name == "dft" or dtype[0] == "c"
    assert y.dtype == (("f8", "f4"), ("c16", "c8"))[is_complex][is_single]
    tolerance = 2e-4 if is_single else 1e-12
    assert_allclose(y, expected(name, x, axis), rtol=tolerance / 100, atol=tolerance)
    assert_allclose(transform.inverse(y, axis=axis), x, atol=tolerance)

    out = data.draw(laid_out(shape, y.dtype))
    assert transform(x, out, axis=axis) is out
    assert_allclose(out, y, rtol=tolerance / 100, atol=tolerance)


def test_an_image_is_transformed_flat_or_along_two_axes(rng):
    images = rng.normal(size=(5, 8, 16, 3))
    transform = on.Transform.known("dct2", (8, 16))
    spectra = scipy.fft.dctn(images, axes=(1, 2), norm="ortho")
    assert_allclose(transform(images, axis=(1, 2)), spectra, atol=1e-13)
    assert_allclose(transform(images[0, ..., 0].ravel()), spectra[0, ..., 0].ravel(), atol=1e-13)
    assert_allclose(transform.inverse(spectra, axis=(1, 2)), images, atol=1e-13)


@pytest.mark.parametrize("size", [1, 2, 3, 12, 1000])
@pytest.mark.parametrize("rows", [0, 1, 17, 8193])
def test_any_size_and_batch_equals_the_dense_product(size, rows, rng):
    transform = on.Transform.random(size, seed=1)
    matrix = transform.to_dense()
    x = rng.standard_normal((rows, size), dtype=np.float32)
    assert_allclose(transform(x)[::64], x[::64] @ matrix.T, atol=1e-5)
    assert_allclose(transform(x.T.copy(), axis=0).T[::64], x[::64] @ matrix.T, atol=1e-5)
    assert_allclose(matrix[:20] @ matrix.T, np.eye(size)[:20], atol=1e-13)


def test_a_wide_random_rotation_spreads_each_basis_vector():
    size = 13696
    columns = on.Transform.random(size)(np.eye(size, dtype=np.float32)[::321])
    assert_allclose(columns @ columns.T, np.eye(len(columns)), atol=1e-5)
    assert 1 / (columns**4).sum(axis=1).mean() > size / 4


@pytest.mark.parametrize(
    ("shape", "axis", "order"),
    [((500, 64), 1, "C"), ((64, 500), 0, "C"), ((500, 64), 1, "F"), ((10, 64, 50), 1, "C")],
)
def test_the_usual_layouts_are_not_copied(shape, axis, order):
    x, transform = np.ones(shape, order=order), on.Transform.known("dct2", 64)
    out = np.empty_like(x)
    tracemalloc.start()
    transform(x, out, axis=axis)
    transform(x, x, axis=axis)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 10
    assert_array_equal(x, out)


@pytest.mark.parametrize("shift", [0, 1, 16, 100, -16])
@pytest.mark.parametrize("axis", [1, 2])
def test_out_may_overlap_the_input(shift, axis, rng):
    memory = rng.normal(size=1500)
    x, out = (memory[s : s + 1024].reshape(4, 16, 16) for s in (200, 200 + shift))
    wanted = scipy.fft.dct(x, norm="ortho", axis=axis)
    on.Transform.known("dct2", 16)(x, out, axis=axis)
    assert_allclose(out, wanted, atol=1e-13)


def test_odd_arrays_give_what_a_clean_copy_gives(rng):
    transform = on.Transform.random(12)
    signal = rng.normal(size=100)
    records = np.zeros((9, 12), [("flag", "i1"), ("value", "f8")])
    records["value"] = rng.normal(size=(9, 12))
    windows = np.lib.stride_tricks.sliding_window_view(signal, 12)
    for x in (windows, np.broadcast_to(signal[:12], (7, 12)), records["value"], windows > 0):
        assert_allclose(transform(x), np.array(x, float) @ transform.to_dense().T, atol=1e-13)
    assert_array_equal(transform(windows.tolist()), transform(windows))
    narrow = np.empty(windows.shape, np.float32)
    assert_allclose(transform(windows, narrow), transform(windows), atol=1e-6)


def test_a_nan_stays_in_its_row(rng):
    x = rng.normal(size=(40, 32))
    x[7, 3] = np.nan
    transform = on.Transform.known("dct2", 32)
    for y in (transform(x), transform(x.T.copy(), axis=0).T):
        assert np.flatnonzero(np.isnan(y).any(axis=1)).tolist() == [7]


@pytest.mark.parametrize("size", [1e-25, 1e25])
def test_right_angles_depth_and_extreme_inputs(size, rng):
    wiring = on.Wiring.butterfly(16, depth=200)
    angles = rng.choice([0, np.pi / 2, np.pi, 0.3], wiring.num_trainable)
    x = (size * rng.normal(size=(9, 16))).astype(np.float32)
    wanted = x.astype(float)
    for (i, j), angle in zip(np.concatenate(wiring.stages), angles, strict=True):
        c, s = np.cos(angle), np.sin(angle)
        wanted[:, [i, j]] = wanted[:, [i, j]] @ [[c, -s], [s, c]]
    assert_allclose(on.Transform(wiring, angles)(x), wanted, atol=2e-5 * size)


@pytest.mark.parametrize("name", ["dct4", "dft"])
def test_it_behaves_as_its_matrix(name, rng):
    whole = on.Transform.known(name, 16)
    t = whole.truncated(5)
    matrix = expected(name, np.eye(16), 0)[:5]
    x, y = rng.normal(size=(3, 16, 7)), rng.normal(size=(7, 5))
    for actual, wanted in [
        (np.asarray(t), matrix),
        (t.T.to_dense(), matrix.T),
        (t.H.to_dense(), matrix.conj().T),
        (t.inverse().to_dense(), np.linalg.pinv(matrix)),
        (t @ x, matrix @ x),
        (t @ x[0, :, 0], matrix @ x[0, :, 0]),
        (y @ t, y @ matrix),
        ((t @ whole).to_dense(), matrix @ whole.to_dense()),
        (aslinearoperator(t) @ x[0], matrix @ x[0]),
        (aslinearoperator(t).H @ y.T, matrix.conj().T @ y.T),
        (lsqr(t, y[0])[0], np.linalg.pinv(matrix) @ y[0]),
    ]:
        assert_allclose(actual, wanted, atol=1e-12)
    assert (t.shape, t.size, t.dtype, t.is_orthogonal) == ((5, 16), 16, matrix.dtype, True)


def test_a_singular_block_runs_forward_and_its_inverse_is_refused():
    transform = on.Transform(on.Wiring(3, [[(0, 2)]]), [1, 2, 2, 4], neuron="general")
    assert_array_equal(transform([1, 5, 1]), [3, 5, 6])
    with pytest.raises(ValueError, match="stage 0, pair 0 is singular"):
        transform.inverse([3, 5, 6])


@pytest.mark.parametrize("name", ["dst2", "dft"])
def test_pickles_copies_and_files_keep_everything(name, tmp_path, rng):
    transform = on.Transform.known(name, 32).T
    transform.save(tmp_path / "t.safetensors")
    x = rng.normal(size=(3, 32))
    unpickled = pickle.loads(pickle.dumps(transform))
    for other in (unpickled, copy.deepcopy(transform), on.load(tmp_path / "t.safetensors")):
        assert_array_equal(other(x), transform(x))
        assert (repr(other), other.wiring) == (repr(transform), transform.wiring)
    transform.wiring.save(tmp_path / "w.json")
    assert on.Wiring.load(tmp_path / "w.json") == pickle.loads(pickle.dumps(transform.wiring))


def test_the_program_and_safetensors_share_the_file(program, tmp_path, rng):
    transform, x = on.Transform.random(24, seed=3), rng.normal(size=(5, 24))
    transform.save(tmp_path / "ours.safetensors")
    np.save(tmp_path / "x.npy", x)
    program("apply", "ours.safetensors", "x.npy", "-o", "y.npy")
    assert_array_equal(np.load(tmp_path / "y.npy"), transform(x))
    with safetensors.safe_open(tmp_path / "ours.safetensors", "np") as file:
        assert_array_equal(file.get_tensor("weights").ravel(), transform.weights)

    program("make", "dft", "--size", 8, "-o", "theirs.safetensors")
    loaded = on.load(tmp_path / "theirs.safetensors")
    assert_allclose(loaded(x[:, :8]), scipy.fft.fft(x[:, :8], norm="ortho"), atol=1e-14)


def test_the_repr_says_what_it_is():
    assert repr(on.Transform.known("hadamard", 8)).startswith(
        "<Transform hadamard: 8 -> 8, 12 butterflies in 3 stages"
    )


DCT = on.Transform.known("dct2", 8)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: DCT(np.ones((8, 7))), ValueError, "takes 8 inputs, but axis 1 .* has 7"),
        (lambda: DCT(np.ones(8), axis=1), np.exceptions.AxisError, "axis 1"),
        (lambda: DCT(1.0), np.exceptions.AxisError, "dimension 0"),
        (lambda: DCT(list("abcdefgh")), TypeError, "must hold numbers"),
        (lambda: DCT(np.ma.masked_less(range(8), 1)), ValueError, "masked"),
        (lambda: DCT(np.ones(8), np.ones(9)), ValueError, r"out has the shape \(9,\)"),
        (lambda: DCT(np.ones(8), np.ones(8, int)), TypeError, "out holds int64"),
        (lambda: DCT(np.ones(8), np.broadcast_to(0.0, 8)), ValueError, "read-only"),
        (lambda: DCT @ on.Transform.random(9), ValueError, "9 outputs"),
        (lambda: DCT @ on.Transform.known("dft", 4), TypeError, "complex and a real"),
        (lambda: DCT.weights.fill(0), ValueError, "read-only"),
        (lambda: on.Transform.known("dct2", 12), ValueError, "8 or 16"),
        (lambda: on.Transform.known("dct9", 8), ValueError, "not in the catalogue"),
        (lambda: on.Transform.random(-1), ValueError, "the size cannot be -1"),
        (lambda: on.Wiring(4, [[(0, 1), (1, 2)]]), ValueError, "stage 0"),
        (lambda: on.Wiring(4, [[(0, 4)]]), ValueError, r"stage 0: \[0, 4\]"),
        (lambda: on.load("no such file"), FileNotFoundError, "no such file"),
        (lambda: on.load(__file__), ValueError, "test_transform.py"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def norm_after_rotation(seed):
    return np.linalg.norm(on.Transform.random(256, seed)(np.ones((4096, 256))))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_finishes_after_the_parent_used_threads():
    on.set_num_threads(2)
    try:
        assert norm_after_rotation(0) == pytest.approx(1024)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(norm_after_rotation, [1]).get(60) == pytest.approx(1024)
    finally:
        on.set_num_threads(0)


def test_the_package_imports_numpy_alone_and_honours_the_thread_allowance():
    script = """import os, sys
os.environ["OMP_NUM_THREADS"] = "3"
import orthonet
print(orthonet.get_num_threads(), {"torch", "sklearn", "scipy", "pandas", "dask"} & {*sys.modules})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "3 set()\n"


def test_a_transform_of_pictures_refuses_the_transposed_shape():
    with pytest.raises(ValueError, match="4x8"):
        on.Transform.known("dct2", (4, 8)).inverse(np.ones((8, 4)), axis=(0, 1))
