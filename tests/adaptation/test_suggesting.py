import gzip
import json
import re
from functools import partial

import pytest

from memm_mpi import Model, Segmenter, train
from memm_mpi.adaptation import suggesting
from memm_mpi.adaptation.chapters import chapters
from memm_mpi.adaptation.suggesting import suggest
from memm_mpi.corpus.formats.partial import partial_line
from tests.support import HELD_OUT, cli, refusal

GOLD = [line.split() for line in HELD_OUT.read_text("utf-8").splitlines()]
LINES = ["".join(words) for words in GOLD]
TEXT = "\n".join(LINES) + "\n"


@pytest.fixture(scope="module")
def model(sample_model):
    return Model.load(sample_model)


def pairs_of(suggestions):
    return [sentence[gap - 1 : gap + 1] for sentence, gaps in suggestions for gap in gaps]


def errors(model, gold):
    """The (line, offset) of each gap that is cut wrongly."""

    def cuts(words):
        return {len("".join(words[:count])) for count in range(len(words))}

    cut = Segmenter(model).cut
    return {
        (line, gap)
        for words in gold
        for line in ["".join(words)]
        for gap in cuts(words) ^ cuts(cut(line))
    }


def test_suggested_gaps_are_wrong_far_more_often_than_others(model):
    wrong = {line[gap - 1 : gap + 1] for line, gap in errors(model, GOLD)}
    everywhere = {line[gap - 1 : gap + 1] for line in LINES for gap in range(1, len(line))}
    asked = pairs_of(suggest(model, LINES, 50))
    assert len(asked) == 50
    assert len(wrong.intersection(asked)) / 50 > 4 * len(wrong) / len(everywhere)


def test_answers_mend_the_model(model, sample_model, write):
    answers = "||".join("|".join("-" * (len(word) - 1) for word in words) for words in GOLD)
    lines = []
    for each in suggest(model, LINES, 100):
        places = enumerate(each.marks(), TEXT.index(each.sentence))
        marks = "".join(answers[at] if mark == "?" else mark for at, mark in places)
        lines.append(partial_line(each.sentence, marks))
    mended = train(write("\n".join(lines)), format="partial", init=sample_model)
    assert len(errors(mended, GOLD)) < 0.8 * len(errors(model, GOLD))


def test_a_gap_that_recurs_comes_first_and_once(model):
    frames = "{}来了。", "我看见{}了。", "这是{}的书。", "他和{}去学校。", "大家都喜欢{}。"
    lines = [*LINES, *(frame.format("珞珈") for frame in frames)]
    assert "珞珈" in pairs_of(suggest(model, lines, 3))
    asked = pairs_of(suggest(model, lines, 10_000))
    assert len(set(asked)) == len(asked)


def test_a_second_round_asks_only_what_was_not_answered(sample_model, write):
    def round_of(spots, *flags):
        return cli("suggest", "-m", sample_model, "--spots", spots, *flags, input=TEXT).stdout

    def asked(text):
        return set(re.findall(r"(?=(.\?.))", text))

    first = round_of(20)
    answers = write(first.replace("?", "-", 8).replace("?", "|", 7))
    settled = asked(first) - asked(answers.read_text("utf-8"))
    assert len(settled) == 15
    assert asked(round_of(20, "--answered", answers)) == asked(round_of(35)) - settled
    flags = "-m", sample_model, "--answered", answers, "-o", answers
    assert "overwrite" in refusal("suggest", write(TEXT), *flags)


def test_repeated_lines_change_nothing(model):
    assert suggest(model, LINES + LINES[:5] * 50, 40) == suggest(model, LINES, 40)


def test_characters_that_the_model_reads_alike_are_asked_about_once(model, monkeypatch):
    monkeypatch.setattr(suggesting, "_LEAST_DOUBT", 0)
    asked = pairs_of(suggest(model, [f"他买了{number}珞。" for number in "3３"], 100))
    assert sum(pair[0].isdigit() for pair in asked) == 1


def test_worth_adds_up_over_chapters_though_few_questions_are_held(model, monkeypatch):
    modest = suggest(model, LINES, 40)[-1].sentence
    monkeypatch.setattr(suggesting, "chapters", partial(chapters, length=200))
    monkeypatch.setattr(suggesting, "_QUESTIONS_HELD", 30)
    found = suggest(model, [text for line in LINES for text in (line, modest)], 100)
    assert found[0].sentence == modest
    assert len(set(pairs_of(found))) == len(pairs_of(found)) == 30


def test_a_line_without_sentence_ends_is_divided(model):
    line = re.sub("[。！？\n]", "", TEXT)
    found = suggest(model, [line], 50)
    assert len(found) > 1
    assert all(each.sentence in line and len(each.sentence) < 520 for each in found)


def test_the_command_writes_what_train_reads(sample_model, write, tmp_path):
    raw, spots = write("珞珈 山|下\t的a-b?c/d\\ \u0301瓯\u3000江\n"), tmp_path / "spots.txt"
    result = cli("suggest", "-m", sample_model, raw, "-o", spots)
    (line,) = spots.read_text("utf-8").splitlines()
    steps = re.findall(r"\\?(.)(.?)", line)
    assert "".join(character for character, _ in steps) == "珞珈山|下的a-b?c/d\\\u0301瓯江"
    assert [character for character, mark in steps if mark == "|"] == [*"珈下\\瓯"]
    asked = sum(mark == "?" for _, mark in steps)
    assert asked and f"{asked} of 100" in result.stderr
    cli("train", spots, "--format", "partial", "--init", sample_model, "-o", tmp_path / "new.h5")


def test_every_form_of_input_gives_the_same(sample_model, write, tmp_path):
    def output(*arguments, **options):
        return cli("suggest", "-m", sample_model, "--spots", 20, *arguments, **options).stdout

    folder = tmp_path / "folder"
    folder.mkdir()
    (folder / "text.gz").write_bytes(gzip.compress(TEXT.encode()))
    records = "".join(json.dumps({"body": line}) + "\n" for line in LINES)
    plain = output(input=TEXT)
    assert plain.count("?") == 20
    assert output(folder) == plain
    assert output(write("\ufeff" + TEXT.replace("\n", " \r\n"))) == plain
    assert output(write(TEXT.encode("gb18030")), "--encoding", "gb18030") == plain
    assert output(write(records), "--field", "body") == plain


@pytest.mark.parametrize("text", ["好\n", "plain English words\n"])
def test_text_without_doubt_says_so(sample_model, text):
    result = cli("suggest", "-m", sample_model, input=text)
    assert not result.stdout and "0 of 100" in result.stderr


@pytest.mark.parametrize("text", ["", " \n\n"])
def test_empty_text_is_refused(sample_model, text):
    assert "no text" in refusal("suggest", "-m", sample_model, input=text)


def test_no_input_is_overwritten(sample_model, write):
    raw = write(TEXT)
    assert "overwrite" in refusal("suggest", "-m", sample_model, raw, "-o", raw)
    assert "standard input" in refusal("suggest", "-m", sample_model, "-o", raw, input=TEXT)
    assert raw.read_text("utf-8") == TEXT
