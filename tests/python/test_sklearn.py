import csv
import datetime
import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_iris
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import orthonet as on
from orthonet.sklearn import FastPCA, OrthoClassifier, OrthoRegressor

SMALL = {"hidden_layer_sizes": (32, 16), "max_iter": 30, "random_state": 0}

# scikit-learn's MLP sidesteps this one, by changing to a solver that takes whole batches.
REPEATED_ROWS = {"check_sample_weight_equivalence_on_dense_data": "rounding steers a greedy search"}


@parametrize_with_checks(
    [OrthoClassifier(), OrthoRegressor(), FastPCA()],
    expected_failed_checks=lambda estimator: (
        REPEATED_ROWS if isinstance(estimator, FastPCA) else {}
    ),
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def orders():
    """A raw frame, and a label that needs its number, its category and its date."""
    rng = np.random.default_rng(1)
    rows = 900
    days = rng.integers(0, 700, rows)
    frame = pd.DataFrame(
        {
            "order id": np.arange(rows),
            "weight": rng.normal(size=rows),
            "colour": rng.choice(["red", "grün", "青"], rows),
            "floor": pd.Categorical(rng.choice([1, 5, 9], rows)),
            "gift": rng.random(rows) < 0.5,
            "items": pd.array(rng.integers(1, 50, rows), "Int64"),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        }
    )
    score = frame["weight"] + 2 * (frame["colour"] == "青") + 2 * (days > 350)
    for name in ("colour", "items", "day", "weight"):
        frame.loc[rng.choice(rows, 10, replace=False), name] = None
    return frame, pd.Series(np.where(score > 1.5, "late", "on time"), name="status")


@pytest.fixture(scope="module")
def fitted(orders):
    frame, labels = orders
    return OrthoClassifier(**SMALL).fit(frame[:700], labels[:700])


def test_a_raw_frame_trains_and_reports_how_it_was_taken(orders, fitted):
    frame, labels = orders
    assert fitted.score(frame[700:], labels[700:]) > 0.88
    roles = [text.split(",")[0] for text in fitted.columns_.values()]
    assert roles == ["identifier", "number", "category", "category", "category", "number", "date"]
    assert len(fitted.loss_curve_) == len(fitted.measure_curve_) == fitted.n_iter_ == 30
    assert fitted.loss_curve_[-1] < fitted.loss_curve_[0]
    assert on.orthogonality(fitted.transform(frame[:700])).correlation > 0.999999
    importances = fitted.model_.column_importances(frame, labels)
    assert set(list(importances)[:3]) == {"weight", "colour", "day"}
    assert fitted.model_.evaluate(frame, labels)["accuracy"] == pytest.approx(
        fitted.score(frame, labels)
    )


def test_polars_text_and_object_arrays_give_the_same_as_pandas(orders, fitted):
    frame, labels = orders
    cells = frame.astype(object).where(frame.notna(), None)
    cells["day"] = [day and day.date() for day in cells["day"]]
    polars = pl.DataFrame(cells.to_dict("list")).with_columns(
        pl.col("floor").cast(str).cast(pl.Categorical)
    )
    assert polars["day"].dtype.to_python() is datetime.date
    as_text = pd.read_csv(io.StringIO(frame.to_csv(index=False)), dtype=str, keep_default_na=False)
    zoned = frame.assign(day=frame["day"].dt.tz_localize("+09:00"))
    wanted = fitted.predict_proba(frame)
    for other in (polars, as_text, zoned, cells.to_numpy()):
        assert_array_equal(fitted.model_.predict_proba(other), wanted)
    again = OrthoClassifier(**SMALL).fit(polars[:700], pl.Series(labels[:700].tolist()))
    assert_array_equal(again.predict_proba(frame), wanted)


def test_columns_are_matched_by_name(orders, fitted):
    frame, _ = orders
    shuffled = frame[frame.columns[:0:-1]].assign(extra=1j)
    assert_array_equal(fitted.predict_proba(shuffled), fitted.predict_proba(frame))
    with pytest.raises(ValueError, match="'colour', which is missing"):
        fitted.predict(frame.drop(columns="colour"))
    strange = frame[:3].assign(colour=["mauve", None, "red"], weight=np.nan)
    assert_allclose(fitted.predict_proba(strange).sum(axis=1), 1)


def test_a_stray_word_among_numbers_is_named(orders):
    frame, labels = orders
    weights = frame["weight"].astype(object)
    weights[17] = "heavy"
    with pytest.raises(ValueError, match=r"row 17.*weight.*heavy"):
        OrthoClassifier(**SMALL).fit(frame.assign(weight=weights), labels)


def test_guesses_can_be_overruled_by_name_or_index(orders):
    frame, labels = orders
    estimator = OrthoClassifier(
        (8,),
        max_iter=1,
        categorical_features=["items"],
        numeric_features=[0],
        ignored_features=[-1],
    )
    roles = {k: v.split(",")[0] for k, v in estimator.fit(frame, labels).columns_.items()}
    assert (roles["items"], roles["order id"], roles["day"]) == ("category", "number", "ignored")


def test_python_and_the_program_run_each_others_models(orders, fitted, program, tmp_path):
    frame, labels = orders
    frame.assign(status=labels).to_csv(tmp_path / "orders.csv", index=False)

    def predicted_by_program(path):
        rows = csv.DictReader(io.StringIO(program("predict", path, "orders.csv")))
        return [row["status"] for row in rows]

    fitted.save(tmp_path / "ours.safetensors")
    assert predicted_by_program("ours.safetensors") == fitted.predict(frame).tolist()
    program("train", "orders.csv", "--target", "status", "--epochs", 5, "-o", "theirs.safetensors")
    theirs = OrthoClassifier.load(tmp_path / "theirs.safetensors")
    assert predicted_by_program("theirs.safetensors") == theirs.predict(frame).tolist()
    with pytest.raises(ValueError, match="not a model for regression"):
        OrthoRegressor.load(tmp_path / "theirs.safetensors")


X, Y = load_iris(return_X_y=True)


@pytest.mark.parametrize(
    "names", [["a", "A", "NA"], [True, False, True], [1, 5, 7], [-1.0, 0.0, 2.0], ["01", "1", "+1"]]
)
def test_labels_come_back_as_they_were_given(names, tmp_path):
    labels = np.array(names)[Y]
    estimator = OrthoClassifier(**SMALL).fit(X, labels)
    predicted = estimator.predict(X)
    assert predicted.dtype == labels.dtype
    assert np.mean(predicted == labels) > 0.9
    assert_array_equal(estimator.classes_[estimator.predict_proba(X).argmax(axis=1)], predicted)
    estimator.save(tmp_path / "m.safetensors")
    assert repr(on.load(tmp_path / "m.safetensors").predict(X).tolist()) == repr(predicted.tolist())


@pytest.mark.parametrize("layer", ["dense", "butterfly"])
@pytest.mark.parametrize("activation", ["relu", "elu", "tanh", "logistic", "identity"])
def test_saved_and_pickled_models_predict_the_same_bits(layer, activation, tmp_path):
    estimator = OrthoRegressor((24, 12), activation, layer=layer, max_iter=2).fit(
        X[:, :2], X[:, 2:]
    )
    estimator.save(tmp_path / "m.safetensors")
    loaded = OrthoRegressor.load(tmp_path / "m.safetensors")
    for other in (loaded, pickle.loads(pickle.dumps(estimator))):
        assert_array_equal(other.predict(X[:, :2]), estimator.predict(X[:, :2]))


def test_warm_starts_and_partial_fit_continue():
    estimator = OrthoClassifier((32,), max_iter=3, warm_start=True, random_state=0)
    first = estimator.fit(X, Y).loss_curve_
    assert_array_equal(estimator.fit(X, Y).loss_curve_[:3], first)
    assert estimator.loss_curve_[3] < first[-1]
    assert len(estimator.partial_fit(X[:60], Y[:60]).loss_curve_) == 7
    assert estimator.loss_curve_[-1] < first[0]
    with pytest.raises(ValueError, match=r"labels \[3\]"):
        estimator.partial_fit(X, Y + 1)


def test_partial_fit_learns_from_pieces(rng):
    estimator = OrthoClassifier((64, 32), random_state=0)
    with pytest.raises(ValueError, match="classes must be passed"):
        estimator.partial_fit(X, Y)
    for _ in range(200):
        rows = rng.choice(150, 30)
        estimator.partial_fit(X[rows], Y[rows], classes=[0, 1, 2, 3])
    assert estimator.score(X, Y) > 0.9
    assert estimator.predict_proba(X).shape == (150, 4)


def test_partial_fit_reads_a_column_that_was_constant_at_first(rng):
    x = rng.normal(size=(200, 2))
    estimator = OrthoRegressor((16,), random_state=0).partial_fit(x * [1, 0], x[:, 0])
    for _ in range(100):
        estimator.partial_fit(x, x.sum(axis=1))
    assert estimator.score(x, x.sum(axis=1)) > 0.9


def test_weights_move_the_boundary(rng):
    x = rng.normal(size=(1000, 2))
    y = (x[:, 0] + rng.normal(size=1000) > 1.5).astype(int)

    def share(weights=None, **options):
        return OrthoClassifier(**SMALL, **options).fit(x, y, weights).predict(x).mean()

    heavy = share(class_weight={1: 6})
    assert heavy == share(1 + 5 * y)
    assert min(heavy, share(class_weight="balanced")) > 2 * share()


def test_an_offset_changes_nothing_and_a_wild_rate_is_named():
    scores = [OrthoRegressor(**SMALL).fit(X + at, Y).score(X + at, Y) for at in (0, 1e8)]
    assert scores[1] == pytest.approx(scores[0], abs=0.005)
    with pytest.raises(RuntimeError, match="diverged"):
        OrthoRegressor(learning_rate_init=1e6, **SMALL).fit(X, Y)
    with pytest.raises(ValueError, match="max_iter cannot be -1"):
        OrthoRegressor(max_iter=-1).fit(X, Y)


def test_constant_columns_and_a_last_batch_of_one_row_keep_the_loss_finite():
    options = {"batch_size": 16, "validation_fraction": 0, "orthogonality_weight": 0.3, **SMALL}
    for x in (np.c_[X, np.ones(150)], np.zeros((150, 3))):
        assert np.isfinite(OrthoClassifier(**options).fit(x[:145], Y[:145]).loss_curve_).all()


def test_the_head_is_the_least_norm_solution_on_new_rows():
    estimator = OrthoRegressor((64,), ridge=0, max_iter=3, random_state=0).fit(X, Y)
    estimator.solve_head(X[::10], X[::10, 0])
    features = estimator.model_.raw_features(X).astype(float)
    features -= features[::10].mean(axis=0)
    wanted = features @ np.linalg.pinv(features[::10], rcond=1e-6) @ X[::10, 0] + X[::10, 0].mean()
    assert_allclose(estimator.predict(X), wanted, atol=1e-3)


def test_pipelines_searches_and_set_output(orders):
    frame, labels = orders
    pipeline = make_pipeline(OrthoClassifier(**SMALL), FastPCA(4), OrthoClassifier(**SMALL))
    search = GridSearchCV(pipeline, {"fastpca__whiten": [False, True]}, cv=2, n_jobs=2)
    assert search.fit(frame, labels).best_score_ > 0.8
    for container, kind in (("pandas", pd.DataFrame), ("polars", pl.DataFrame)):
        features = search.best_estimator_[:-1].set_output(transform=container).transform(frame)
        assert isinstance(features, kind)
        assert list(features.columns) == [f"fastpca{i}" for i in range(4)]


def test_labels_may_be_spelled_like_missing_cells(rng):
    X = rng.normal(size=(300, 2))
    y = np.where(X[:, 0] > 0, "NA", "EU")
    model = OrthoClassifier(**SMALL).fit(X, y).solve_head(X, y)
    assert model.model_.evaluate(X, y)["rows"] == 300
    assert model.score(X, y) > 0.9


def test_zoned_times_are_read_as_in_their_file():
    times = pd.date_range("2024-01-01", periods=200, freq="5h", tz="Asia/Tokyo")
    frame = pd.DataFrame({"time": times})
    model = OrthoClassifier(**SMALL).fit(frame, times.hour < 12)
    expected = model.predict_proba(pd.read_csv(io.StringIO(frame.to_csv(index=False))))
    assert_array_equal(model.predict_proba(frame), expected)
    zoned = pl.DataFrame({"time": times.tz_localize(None).to_numpy()})
    zoned = zoned.with_columns(pl.col("time").dt.replace_time_zone("Asia/Tokyo"))
    assert_array_equal(model.predict_proba(zoned), expected)
    with pytest.raises(TypeError, match="collect"):
        model.model_.predict(zoned.lazy())


def test_retyped_columns_warn_and_unknown_cells_are_counted():
    frame = pd.DataFrame({"rating": ["1", "2", "3", "unknown"] * 20})
    with pytest.warns(UserWarning, match="taken as text"):
        model = OrthoClassifier(**SMALL).fit(frame, [0, 1] * 40).model_
    new = pd.DataFrame({"rating": ["1", None, "9", "8"]})
    assert model.unknown_cells(new) == {"missing": 1, "unseen": 2}


@pytest.mark.parametrize("total", [1e-3, 1, 1e3])
def test_fast_pca_takes_relative_weights(total, rng):
    X, weights = rng.normal(size=(200, 6)).cumsum(axis=1), rng.random(200)
    pca = FastPCA().fit(X, sample_weight=total * weights / weights.sum())
    assert_allclose(pca.explained_variance_.sum(), np.cov(X.T, aweights=weights).trace())


def test_fast_pca_comes_near_pca():
    digits = load_digits().data
    fast, exact = FastPCA(0.8).fit(digits), PCA().fit(digits)
    kept = np.cumsum(fast.explained_variance_ratio_)
    assert kept[-2] < 0.8 <= kept[-1] <= exact.explained_variance_ratio_[: len(kept)].sum()
    assert len(kept) <= 17
    scores = fast.transform(digits)
    assert_allclose(scores, (digits - digits.mean(axis=0)) @ fast.components_.T, atol=1e-10)
    assert_allclose(fast.explained_variance_, scores.var(axis=0, ddof=1))
    lost = np.sum((fast.inverse_transform(scores) - digits) ** 2) / len(digits)
    assert lost == pytest.approx((1 - kept[-1]) * digits.var(axis=0).sum())


def test_fast_pca_whitens_and_takes_rows_in_pieces():
    pca = FastPCA(whiten=True).partial_fit(X[:70]).partial_fit(X[70:])
    assert_allclose(pca.mean_, X.mean(axis=0))
    weighted = FastPCA().fit(X, sample_weight=Y)
    repeated = PCA().fit(X.repeat(Y, axis=0))
    assert_allclose(weighted.explained_variance_, repeated.explained_variance_, rtol=0.05)
    assert_allclose(pca.transform(X).var(axis=0, ddof=1), 1)
    assert_allclose(pca.inverse_transform(pca.transform(X)), X)
