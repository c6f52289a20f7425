"""How firmly common features keep their weights, when a model is fine-tuned on a few corrections.

People label where the model is wrong, and leave unknown where it is right. The cheapest way to fit
such labels is to distrust the common features, which spoils the rest of the text. So a feature's
penalty grows with how often it occurs.
"""

import numpy as np

from memm_mpi.corpus.labels import UNKNOWN
from memm_mpi.dataset import Origin
from memm_mpi.features.examples import Examples
from memm_mpi.parallel.communicator import Communicator

# In text that is nearly all unknown, a feature's penalty is doubled if it occurs
_OCCURRENCES = 20  # so many times,
_FREQUENCY = 0.001  # and at this share of the tokens. More text alone then holds no weight firmer.


def anchoring_of(examples: Examples, origin: Origin, comm: Communicator) -> float:
    """The share of its penalty that each occurrence adds to a feature. 0 for whole labels."""
    here = comm.each(lambda: sum((piece.tags == UNKNOWN).sum() for piece in examples.pieces))
    (unknown,) = comm.allreduce(np.array([here], float))
    return float(unknown) / origin.tokens / max(_OCCURRENCES, _FREQUENCY * origin.tokens)
