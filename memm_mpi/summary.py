"""A model's description, as data."""

import json
from typing import Any

from memm_mpi.contents import ModelContents
from memm_mpi.storage.version1 import table_order


def summarise(model: ModelContents) -> dict[str, Any]:
    schema, (scores, _, legal) = model.schema, model.transitions
    templates = [
        {
            "template": template.name,
            "penalty": template.penalty,
            "table": number,
            "rows": len(model.tables[table].values),
        }
        for number, table in enumerate(table_order(schema.templates))
        for template in schema.templates.tables[table].templates
    ]
    transitions = {
        previous: {
            tag: round(float(scores[row, column]), 5) if legal[row, column] else None
            for column, tag in enumerate(schema.tags)
        }
        for row, previous in enumerate([*schema.tags, "<start>"])
    }
    summary = {
        "format_version": model.format_version,
        "task": schema.task.name,
        "model_type": model.model_type,
        "tags": list(schema.tags),
        "templates": templates,
        "rows": sum(len(table.values) for table in model.tables),
        "weights": sum(len(table.weights) for table in model.tables),
        "known_words": len(schema.columns.known.words),
        "listed_words": len(schema.columns.listed.words),
        "margin": schema.templates.margin,
        "temperature": model.temperature,
        "transitions": transitions,
        "adaptations": [],
    } | model.training
    if model.tagger:
        summary["tagger"] = summarise(model.tagger)
    # A setting such as tol may be infinite, which JSON cannot say.
    return json.loads(json.dumps(summary), parse_constant=lambda _: None)
