import ctypes
import pickle
import subprocess

import numpy as np
import pytest
import scipy.fft

import orthonet as on
from orthonet.sklearn import OrthoRegressor


def compiled(source):
    library = source.with_suffix(".so")
    subprocess.run(["cc", "-std=c99", "-shared", "-fPIC", source, "-o", library], check=True)
    return ctypes.CDLL(str(library))


def call(function, x, outputs, *between):
    y = np.empty(outputs, x.dtype)
    function(ctypes.c_void_p(x.ctypes.data), *between, ctypes.c_void_p(y.ctypes.data))
    return y


def test_exported_transform_computes_the_dct(tmp_path, rng):
    report = on.Transform.known("dct2", 64).export(tmp_path / "t.c", name="dct")
    assert 0 < report["multiplications"] < 64 * 64 / 4
    x = rng.standard_normal(64, np.float32)
    y = call(compiled(tmp_path / "t.c").dct_forward, x, 64)
    np.testing.assert_allclose(y, scipy.fft.dct(x, norm="ortho"), atol=1e-5)


def test_integer_transform_equals_the_export_and_inverts_exactly(tmp_path, rng):
    transform = on.Transform.random(24, seed=1)
    transform.export(tmp_path / "t.c", arithmetic="lossless")
    lossless = pickle.loads(pickle.dumps(on.IntegerTransform(transform)))
    x = rng.integers(-30000, 30000, (3, 5, 24))
    y = lossless(x)
    np.testing.assert_array_equal(lossless.inverse(y), x)
    np.testing.assert_allclose(y, x @ transform.to_dense().T, atol=10)
    in_c = call(compiled(tmp_path / "t.c").t_forward, x[0, 0].astype(np.int32), 24)
    np.testing.assert_array_equal(in_c, y[0, 0])


def test_integer_transform_refuses_what_it_would_alter():
    lossless = on.IntegerTransform(on.Transform.known("haar", 2))
    with pytest.raises(TypeError, match="must hold integers"):
        lossless([0.5, 1])
    with pytest.raises(ValueError, match="4294967296, which does not fit"):
        lossless([1, 2**32])


def test_exported_model_predicts_the_same(tmp_path, rng):
    x = rng.standard_normal((200, 3), np.float32)
    model = OrthoRegressor((8, 4), max_iter=3, random_state=0).fit(x, x @ [1, 2, 3]).model_
    model.export(tmp_path / "m.c")
    y = call(compiled(tmp_path / "m.c").m_predict, x[0], 1, None)
    np.testing.assert_allclose(y, model.predict(x[:1]), atol=1e-4)
