import os
import pickle
import signal
import threading

import dask.array as da
import numpy as np
import pytest
import scipy.fft
import scipy.linalg
import scipy.sparse
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import orthonet as on
from orthonet.sklearn import FastPCA, OrthoRegressor


def test_fit_learns_an_unnormalised_dct_from_few_rows(rng):
    x, new = rng.normal(size=(2, 30, 64))
    transform = on.fit(x, scipy.fft.dct(x), wiring="dct2")
    assert_allclose(transform(new), scipy.fft.dct(new), atol=1e-4)
    assert transform.report["held_out_error"] < 1e-6
    assert "Good fit" in repr(transform)


@pytest.mark.parametrize("wiring", ["auto", "dft"])
def test_fit_takes_complex_examples(wiring, rng):
    x, new = rng.normal(size=(2, 60, 32)).view(complex)
    assert_allclose(on.fit(x, np.fft.fft(x), wiring)(new), np.fft.fft(new), atol=1e-4)


def test_fit_takes_a_wiring_and_a_neuron_and_says_when_it_is_poor(rng):
    x = rng.normal(size=(50, 2))
    matrix = [[1, 2], [3, 5]]
    wiring = on.Wiring(2, [[(0, 1)]])
    transform = on.fit(x, x @ np.transpose(matrix), wiring, "general", "cg")
    assert_allclose(transform.to_dense(), matrix, atol=1e-5)
    assert on.fit(x, rng.normal(size=(50, 2)), wiring).report["poor_fit"]


def test_factorize_finds_a_shuffled_hadamard_matrix_and_the_dft(rng):
    hadamard = scipy.linalg.hadamard(32)[rng.permutation(32)][:, rng.permutation(32)]
    for matrix in (hadamard, scipy.linalg.dft(16)):
        transform = on.factorize(matrix)
        assert_allclose(transform.to_dense(), matrix, atol=1e-6)
        assert transform.report["fast_form"]


def test_diagonalize_takes_a_sparse_laplacian():
    path = scipy.sparse.csgraph.laplacian(scipy.sparse.eye(32, k=1) + scipy.sparse.eye(32, k=-1))
    q = on.diagonalize(path).to_dense()
    assert_allclose(q @ path @ q.T, np.diag(np.linalg.eigvalsh(path.toarray())), atol=1e-6)


def correlated(rng, rows, size=24):
    return rng.normal(size=(rows, size)) * 0.8 ** np.arange(size) @ on.Transform.random(size)


def test_decorrelate_orders_outputs_by_variance(rng):
    x = correlated(rng, 2000)
    for source in (x, x.astype(np.float32), on.Moments.of(x)):
        transform = on.decorrelate(source, stages=30)  # The mixture is dense.
        assert transform.is_orthogonal
        assert (np.diff(transform(x).var(axis=0)) <= 1e-7).all()
        assert on.orthogonality(transform(x)).covariance > 0.9 > on.orthogonality(x).covariance
    assert on.decorrelate(x, stages=3, keep=4).shape == (4, 24)


def test_decorrelate_takes_a_singular_covariance(rng):
    transform = on.decorrelate(rng.normal(size=(256, 768)), stages=4)
    assert_allclose(np.linalg.norm(transform(np.eye(768)), axis=1), 1)


def test_learning_names_a_nan_and_a_bad_option(rng):
    x = rng.normal(size=(20, 8))
    with pytest.raises(ValueError, match="stages cannot be -1"):
        on.decorrelate(x, stages=-1)
    x[11, 5] = np.nan
    for learn in (on.decorrelate, on.factorize, on.Moments.of, lambda x: on.fit(x, x)):
        with pytest.raises(ValueError, match=r"row 11.*column 5"):
            learn(x)


def test_moments_merge_weigh_and_pickle_under_an_offset(rng):
    x, weights = rng.normal(size=(300, 5)), rng.integers(0, 4, 300)
    first = on.Moments(5).update(x[:100] + 1e8, weights[:100])
    total = pickle.loads(pickle.dumps(first)).merge(
        on.Moments(5).update(x[100:] + 1e8, weights[100:])
    )
    assert total.count == weights.sum()
    assert_allclose(total.mean - 1e8, np.average(x, 0, weights), atol=1e-7)
    assert_allclose(total.covariance, np.cov(x.T, bias=True, fweights=weights), atol=1e-7)


def test_orthogonality_is_the_papers_ratio(rng):
    x = correlated(rng, 100)
    padded = np.c_[x, np.ones(100)]
    for measure in (on.orthogonality(padded), on.orthogonality(on.Moments.of(padded))):
        for value, k in (
            (measure.covariance, np.cov(x.T)),
            (measure.correlation, np.corrcoef(x.T)),
        ):
            assert value == pytest.approx(np.sum(np.diag(k) ** 2) / np.sum(k**2))
        assert measure.dead == 1


def test_progress_draws_a_bar_cancels_and_passes_on_errors(rng, capsys):
    x = rng.normal(size=(30, 64))
    y = scipy.fft.dct(x)
    on.fit(x, y, "dct2")
    assert capsys.readouterr().err == ""
    on.fit(x, y, "dct2", progress=True)
    assert "[" in capsys.readouterr().err
    assert on.fit(x, y, "dct2", progress=lambda p: p.done < 2).report["stopped"] == "cancelled"
    with pytest.raises(ZeroDivisionError):
        on.fit(x, y, "dct2", progress=lambda p: 1 / 0)


def test_ctrl_c_from_another_thread_ends_a_job_that_would_run_for_days(rng):
    x = rng.normal(size=(500, 4))
    estimator = OrthoRegressor(
        (64,), max_iter=10**9, validation_fraction=0, learning_rate_init=1e-6
    )
    # The timer's thread can run only because the job has released the GIL.
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        estimator.fit(x, x[:, 0])
    assert not hasattr(estimator, "model_")


def test_dask_arrays_are_reduced_in_two_worker_processes(rng, monkeypatch):
    x = correlated(rng, 3000) + 1000
    with LocalCluster(2, threads_per_worker=1, dashboard_address=None) as cluster, Client(cluster):
        blocks = da.from_array(x, chunks=(350, 10)).persist()
        with monkeypatch.context() as patch:
            patch.setattr(da.Array, "compute", lambda *_, **__: pytest.fail("gathered the rows"))
            moments, transform, pca = on.Moments.of(blocks), on.decorrelate(blocks), FastPCA(5)
            lazy = pca.fit(blocks).transform(blocks)
        scores = lazy.compute()
    assert_allclose(moments.covariance, np.cov(x.T, bias=True), atol=1e-12)
    assert transform.report["rows"] == 3000
    assert_array_equal(transform.weights, on.decorrelate(moments).weights)
    assert_allclose(scores, (x - x.mean(axis=0)) @ pca.components_.T, atol=1e-9)


def test_real_signals_and_their_spectra_give_a_complex_linear_map(rng):
    x = rng.normal(size=(40, 16))
    learned = on.fit(x, np.fft.fft(x, norm="ortho"))
    z = rng.normal(size=16) + 1j * rng.normal(size=16)
    assert np.abs(learned(z) - np.fft.fft(z, norm="ortho")).max() < 1e-6
