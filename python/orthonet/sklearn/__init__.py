"""scikit-learn estimators. Install what they need with `pip install 'orthonet[sklearn]'`."""

from ._estimators import OrthoClassifier, OrthoRegressor
from ._pca import FastPCA

__all__ = ["FastPCA", "OrthoClassifier", "OrthoRegressor"]
