"""The stock models, of which each is trained on first use. See docs/stock-model.md."""

import hashlib
from pathlib import Path

from memm_mpi.bundled import bundled_file
from memm_mpi.cache_folder import cache_folder
from memm_mpi.errors import MemmError

# A model is named by a digest of these, so that a new recipe is never served an old model.
_RECIPE = Path(__file__).with_name("recipe.py"), Path(__file__).with_name("sources.py")


def stock_model_path() -> Path:
    """The model's file in the cache. If it is not there yet, it is built first."""
    return _cached("model", "stock", "templates/default.txt")


def stock_tagger_path() -> Path:
    """The same for the model that tags its words with their parts of speech."""
    return _cached("tagger", "tagger", "templates/pos.txt")


def _cached(part: str, prefix: str, templates: str) -> Path:
    files = *_RECIPE, bundled_file(templates)
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    try:
        path = cache_folder() / f"{prefix}-{digest[:12]}.h5"
        if not path.exists():
            from memm_mpi.stock.building import build_once

            build_once(part, path)
    except OSError as error:
        raise MemmError(
            f"cannot keep the stock {part} in the cache ({error}). Set XDG_CACHE_HOME to a folder"
            " that can be written, or name a model that `memm-mpi setup -o FILE` saved"
        ) from None
    return path
