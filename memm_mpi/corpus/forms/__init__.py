"""The forms of corpus. Each is one module, and one line in `FORMS`."""

from memm_mpi.corpus.block import Block
from memm_mpi.corpus.forms import columns, conllu, delimited, inline, pos, words
from memm_mpi.corpus.forms.form import Form
from memm_mpi.corpus.lookalikes import refuse_other_formats
from memm_mpi.corpus.opening import Opening
from memm_mpi.corpus.segmented import Segmented
from memm_mpi.corpus.tagged import Tagged

#: A file is in the first form that fits it.
FORMS = {
    form.name: form
    for form in (
        conllu.FORM,
        columns.FORM,
        inline.FORM,
        pos.FORM,
        delimited.FORM,
        words.FORM,
    )
}


def detect_form(opening: Opening) -> Form:
    refuse_other_formats(opening)
    form = next(form for form in FORMS.values() if form.fits(opening))
    # A tagger cannot use bare words, so there an even table is columns whatever its tags are.
    if opening.task == "tag" and not form.parse_tagged and columns.is_even_table(opening):
        return columns.FORM
    return form


def parse_segmented(block: Block) -> Segmented:
    return FORMS[block.form].parse_segmented(block)


def parse_tagged(block: Block) -> Tagged:
    if parse := FORMS[block.form].parse_tagged:
        return parse(block)
    raise block.error(block.first_line, "bare words have no tags to learn from")
