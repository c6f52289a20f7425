"""sklearn-crfsuite's estimator, over our trainer. See docs/sklearn.md."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

try:
    from sklearn.base import BaseEstimator
    from sklearn.exceptions import NotFittedError
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "memm_mpi.sklearn needs scikit-learn: pip install 'memm-mpi[sklearn]'"
        " (in a clone, '.[sklearn]')",
        name=error.name,
    ) from error

from memm_mpi.arrays import Array
from memm_mpi.errors import InputError
from memm_mpi.model import Model
from memm_mpi.settings import File
from memm_mpi.sklearn.fitted import Fitted, Weights
from memm_mpi.sklearn.fitting import fit_model
from memm_mpi.sklearn.parameters import parameters_of, refuse_unsupported
from memm_mpi.sklearn.sentences import Labels, Sentence, accuracy, each_sentence, items_of

__all__ = ["CRF"]


class CRF(BaseEstimator):  # type: ignore[misc]
    """A linear-chain CRF over feature dicts, with sklearn-crfsuite's parameters and methods.

    It honours `c1`, `c2`, `max_iterations`, `min_freq`, `all_possible_states`,
    `all_possible_transitions` and `verbose`, and `algorithm` may be "lbfgs". The rest are here so
    that calls keep their shape: `fit` refuses any that is set.

    `n_jobs` is the number of threads that train. With `comm`, an mpi4py communicator, all its ranks
    must call `fit`; the data is rank 0's, and every rank gets the model.
    """

    _fitted: Fitted | None = None

    def __init__(
        self,
        algorithm: str | None = None,
        min_freq: float | None = None,
        all_possible_states: bool | None = None,
        all_possible_transitions: bool | None = None,
        c1: float | None = None,
        c2: float | None = None,
        max_iterations: int | None = None,
        num_memories: None = None,
        epsilon: None = None,
        period: None = None,
        delta: None = None,
        linesearch: None = None,
        max_linesearch: None = None,
        calibration_eta: None = None,
        calibration_rate: None = None,
        calibration_samples: None = None,
        calibration_candidates: None = None,
        calibration_max_trials: None = None,
        pa_type: None = None,
        c: None = None,
        error_sensitive: None = None,
        averaging: None = None,
        variance: None = None,
        gamma: None = None,
        verbose: bool = False,
        model_filename: None = None,
        keep_tempfiles: bool = False,
        trainer_cls: None = None,
        *,
        n_jobs: int | None = None,
        comm: Any = None,
    ) -> None:
        given = locals()  # scikit-learn wants each stored as it is, and checked only by `fit`.
        for name in CRF._get_param_names():
            setattr(self, name, given[name])

    def fit(
        self,
        X: Iterable[Sentence] | None,
        y: Iterable[Labels] | None,
        X_dev: Iterable[Sentence] | None = None,
        y_dev: Iterable[Labels] | None = None,
    ) -> Self:
        """`X_dev` and `y_dev` are scored after each iteration, and do not affect the model."""
        self._fitted = None  # So that two models are never held, nor a stale one after a failure.
        self._fitted = Fitted(fit_model(self._parameters(), X, y, X_dev, y_dev))
        return self

    def predict(self, X: Iterable[Sentence]) -> Array:
        """An object array of each sentence's labels: a matrix, if all are of one length."""
        return np.array(self._require_fit().tagger.tag_batch(each_sentence(X)), object)

    def predict_single(self, xseq: Sentence) -> list[str]:
        return self._require_fit().tagger.tag(items_of(xseq))

    def predict_marginals(self, X: Iterable[Sentence]) -> Array:
        return np.array(self._require_fit().marginals_of_each(each_sentence(X)), object)

    def predict_marginals_single(self, xseq: Sentence) -> list[dict[str, float]]:
        """For each token, the probability of every label, in the order of `classes_`."""
        return self._require_fit().marginals(items_of(xseq))

    def score(self, X: Iterable[Sentence], y: Iterable[Labels]) -> float:
        """The share of tokens that get the right label."""
        return accuracy(self.predict(X), y)

    def save(self, path: File) -> None:
        """Write the model as an HDF5 file."""
        self.model_.save(path)

    @classmethod
    def load(cls, path: File) -> Self:
        """From any model file of ready-made attributes, with the parameters that trained it."""
        model = Model.load(path)
        if not model.schema.columns.has_bags:
            raise InputError(f"{path} is no model of feature dicts: it {model.schema.task.use}")
        estimator = cls(**parameters_of(model))
        estimator._fitted = Fitted(model)
        return estimator

    @property
    def model_(self) -> Model:
        return self._require_fit().model

    # As in sklearn-crfsuite, these are None until `fit`.

    @property
    def classes_(self) -> list[str] | None:
        """In the order that `y` first has them. The list is the caller's to change."""
        return list(self._fitted.classes) if self._fitted else None

    @property
    def state_features_(self) -> Weights | None:
        """Each weight that is not zero, by (attribute, label)."""
        return self._fitted.state_features if self._fitted else None

    @property
    def transition_features_(self) -> Weights | None:
        """Each weight that is not zero, by (label, next label)."""
        return self._fitted.transition_features if self._fitted else None

    @property
    def attributes_(self) -> list[str] | None:
        """Those that have a weight that is not zero."""
        return list(self._fitted.attributes) if self._fitted else None

    @property
    def num_attributes_(self) -> int | None:
        return len(self._fitted.attributes) if self._fitted else None

    @property
    def size_(self) -> int | None:
        """Of the model's file, in bytes."""
        return len(self._fitted.to_bytes()) if self._fitted else None

    def _parameters(self) -> dict[str, Any]:
        """All of them, even in a subclass whose constructor names only some."""
        return {name: getattr(self, name) for name in CRF._get_param_names()}

    def _require_fit(self) -> Fitted:
        if not self._fitted:
            refuse_unsupported(self._parameters())  # `model_filename` is used without a fit.
            raise NotFittedError("this CRF has no model yet: call fit, or CRF.load")
        return self._fitted

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def __sklearn_clone__(self) -> Self:
        """Clones share the communicator, which cannot be copied."""
        without_comm = object.__new__(type(self))
        without_comm.__dict__.update(vars(self), comm=None)
        clone = BaseEstimator.__sklearn_clone__(without_comm)
        clone.comm = self.comm
        return clone

    def __getstate__(self) -> dict[str, Any]:
        """The model goes as its file, which later releases open. A communicator stays behind."""
        file = self._fitted.to_bytes() if self._fitted else None
        return vars(self) | {"_fitted": file, "comm": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        file = state["_fitted"]
        self.__dict__.update(state, _fitted=Fitted.from_bytes(file) if file else None)
