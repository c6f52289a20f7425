import random
from dataclasses import replace

import pytest

from memm_mpi import InputError, Model, Tagger, limits, train
from memm_mpi.features.gazetteer import Gazetteer
from memm_mpi.features.template_files import format_templates
from tests.support import cli

HAN = [chr(code) for code in range(0x4E00, 0x4E40)]


def templates_of(model):
    return [template.name for template in model.schema.templates.templates]


def write_corpus(path, sentences):
    blocks = ("".join(f"{token}\t{tag}\n" for token, tag in rows) for rows in sentences)
    path.write_text("\n".join(blocks), "utf-8")
    return path


@pytest.fixture
def named(tmp_path):
    """A corpus in which only the list tells a name from its context, and names that it lacks."""
    rng = random.Random(0)
    names = {"".join(rng.choices(HAN, k=3)): rng.choice(["PER", "TITLE"]) for _ in range(300)}

    def sentence(name):
        before, after = ([(c, "O") for c in rng.choices(HAN, k=rng.randint(1, 4))] for _ in "ba")
        tags = [f"{role}-{names[name]}" for role in "BII"]
        return [*before, *zip(name, tags, strict=True), *after]

    sentences = [sentence(name) for name in names]
    lexicon = tmp_path / "names.txt"
    lines = (f"{name}{rng.choice(' ,')}{kind}\r\n" for name, kind in names.items())
    lexicon.write_text("".join(lines), "utf-8-sig")
    return write_corpus(tmp_path / "corpus.txt", sentences[:250]), lexicon, sentences[250:]


def share_right(model, sentences):
    tagger = Tagger(model)
    return sum(tagger.tag(rows) == [tag for _, tag in rows] for rows in sentences) / len(sentences)


def test_a_gazetteer_finds_and_types_names_that_training_lacks(named, tmp_path):
    corpus, lexicon, unseen = named
    train(corpus, task="tag", lexicon=lexicon).save(tmp_path / "model.h5")
    assert share_right(Model.load(tmp_path / "model.h5"), unseen) > 0.9
    assert share_right(train(corpus, task="tag"), unseen) < 0.3
    train(unseen[:9], task="tag").save(tmp_path / "plain.h5")
    assert share_right(train(corpus, init=tmp_path / "plain.h5", lexicon=lexicon), unseen) > 0.9


def test_a_store_keeps_its_gazetteer_and_its_defaults(named, tmp_path):
    corpus, lexicon, unseen = named
    cli(
        "featurize", "--task", "tag", corpus, "--lexicon", lexicon, "-o", store := tmp_path / "s.h5"
    )
    assert share_right(train(store, lexicon=lexicon, templates="default"), unseen) > 0.9
    lexicon.write_text(lexicon.read_text("utf-8").replace("TITLE", "PER"), "utf-8")
    with pytest.raises(InputError, match="--lexicon differs"):
        train(store, lexicon=lexicon)


def test_entries_match_whole_tokens():
    entries = [("New York", ["LOC"]), ("NewYork", ["ORG"]), ("York Times", []), ("New", [])]
    begins, ends, lengths, tags = Gazetteer(entries).columns(["New", "York", "Times", "Newt"])
    assert begins == ["2-LOC+ORG", "2-listed", "O", "O"]
    assert ends == ["1-listed", "2-LOC+ORG", "2-listed", "O"]
    assert lengths == ["2", "2", "O", "O"]
    assert tags == ["B-LOC+ORG", "E-LOC+ORG", "O", "O"]


def test_the_limits_of_a_gazetteer(named):
    corpus, lexicon, _ = named
    lexicon.write_text(f"北京\n{'长' * (limits.GAZETTEER_ENTRY_LENGTH + 1)}\n", "utf-8")
    with pytest.warns(UserWarning, match="line 2: entries of over"):
        train(corpus, task="tag", lexicon=lexicon, max_iter=1)
    lexicon.write_text("".join(f"北京\tt{n}\n" for n in range(limits.TAGS + 1)), "utf-8")
    with pytest.raises(InputError, match="257 types"):
        train(corpus, task="tag", lexicon=lexicon)


@pytest.mark.parametrize("separator", "\t ,")
def test_a_gazetteer_with_its_types_first_is_refused(named, separator):
    corpus, lexicon, _ = named
    lexicon.write_text(f"PER{separator}王明\nTITLE{separator}董事长\n", "utf-8")
    with pytest.raises(InputError, match="line 1: every line starts with a type"):
        train(corpus, task="tag", lexicon=lexicon)
    lexicon.write_text(f"PER{separator}TITLE\n王明{separator}PER\n", "utf-8")
    model = train(corpus, task="tag", lexicon=lexicon, max_iter=1)
    assert list(model.schema.columns.listed.words) == ["PER", "王明"]


def test_only_characters_get_their_defaults(tmp_path):
    tags = ["B-X", "I-X", "O", "B-Y", "I-Y"]
    characters, words = ([list(zip(each, tags, strict=True))] for each in ("１Ｂ在北京", tags))
    model = train(characters, task="tag")
    assert "c0[-2,-1]" in templates_of(model)
    assert Tagger(model).marginals([*"1B在"]) == Tagger(model).marginals([*"１Ｂ在"])
    of_words = train(words, task="tag")
    assert "c0[-2,-1]" not in templates_of(of_words)
    of_words.save(tmp_path / "words.h5")
    assert templates_of(train(characters, init=tmp_path / "words.h5")) == templates_of(of_words)


def test_a_checkpoint_resumes_with_the_defaults_that_it_had(named, tmp_path):
    corpus, _, _ = named
    of_words = train([[(tag, tag) for tag in ("B-X", "I-X", "O", "B-Y", "I-Y")]], task="tag")
    released = tmp_path / "templates.txt"
    as_released = replace(of_words.schema.templates, margin=0.0)
    released.write_text("\n".join(format_templates(as_released)))
    for name, templates in ("old", released), ("new", None):
        options = {"task": "tag", "checkpoint": tmp_path / name, "tol": 0}
        first = train(corpus, templates=templates, max_iter=2, **options)
        resumed = train(corpus, resume=True, max_iter=3, **options)
        assert resumed.schema.templates == first.schema.templates
