import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
import scipy.fft
from numpy.testing import assert_allclose

import orthonet as on
from orthonet import plot
from orthonet.sklearn import OrthoClassifier

plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def every_figure_renders():
    yield
    for number in plt.get_fignums():
        plt.figure(number).savefig(io.BytesIO(), dpi=30)
    plt.close("all")


def test_a_basis_is_drawn_as_curves_or_pictures():
    curve = plot.basis(on.Transform.known("dct2", 16), 4).lines[1].get_ydata()
    assert np.corrcoef(curve, np.cos(np.pi * (np.arange(16) + 0.5) / 16))[0, 1] == pytest.approx(-1)
    sheet = plot.basis(on.Transform.known("hadamard", (2, 4)), 5, (2, 4)).images[0].get_array()
    assert sheet.shape == (5, 14)
    assert_allclose(sheet[:2, 5:9], [[1, -1, 1, -1]] * 2)


def test_energy_is_the_variance_kept(rng):
    x = rng.normal(size=(200, 8)).cumsum(axis=1)
    ours, pca = plot.energy(x, {"$DCT_{$": on.Transform.known("dct2", 8)}).lines
    variances = scipy.fft.dct(x, norm="ortho").var(axis=0)
    assert_allclose(ours.get_ydata(), variances.cumsum() / variances.sum())
    assert (pca.get_ydata() >= ours.get_ydata() - 1e-12).all()


def test_correlations_leave_dead_features_blank(rng):
    x = rng.normal(size=(50, 3))
    shown = plot.correlations(np.c_[x, np.ones(50)]).images[0].get_array()
    assert_allclose(shown[:3, :3], np.corrcoef(x.T))
    assert shown.mask[3].all()


def test_curves_and_regions_come_from_the_model(rng):
    x = rng.uniform(-1, 1, (300, 2))
    y = np.where(x[:, 1] > 0, "up", "down")
    estimator = OrthoClassifier((16,), max_iter=20, random_state=0).fit(x, y)
    assert_allclose(plot.training_curves(estimator).lines[0].get_ydata(), estimator.loss_curve_)
    regions = plot.decision_regions(estimator, x, y, resolution=20).images[0].get_array()
    assert (regions[:7] == 0).all()
    assert (regions[-7:] == 1).all()
