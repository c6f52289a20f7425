"""The temperature that makes a model's probabilities mean what they say."""

from memm_mpi.features.schema import Schema

# (with no margin, for each unit of margin), fitted on held-out text. A margin inflates every lead.
# And in the factored model both characters beside a gap vote on it, with much the same evidence.
_SEGMENTING = {"factored": (2.25, 0.425), "memm": (1.0, 0.3), "crf": (1.2, 0.45)}


def temperature_for(schema: Schema, model_type: str) -> float:
    base, per_margin = _SEGMENTING[model_type] if schema.task == "segment" else (1.0, 0.0)
    return schema.templates.temperature or base + per_margin * schema.templates.margin
