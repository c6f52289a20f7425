import json

import pytest

from memm_mpi import Segmenter
from tests.support import cli, refusal


@pytest.fixture
def command(sample_model):
    return "segment", "-m", sample_model, "--field", "text"


def test_other_fields_stay_as_they_were_spelled(command):
    start = f'{{"id":{"9" * 5000}, "x": [1.10, 1e999, -0], "k":1,"k":{{"words":"\\u597d}}"}},'
    record = start + ' "text": "天气\\n \\u5f88好"'
    found = cli(*command, input=f"\ufeff{record}}} \r\n").stdout
    assert found == record + ', "words": ["天气", "很", "好"]}\n'


def test_empty_and_missing_values(command):
    found = cli(*command, input='{"text": ""}\n \n{"text": null}\n{"text": NaN}').stdout
    assert found.splitlines() == [
        '{"text": "", "words": []}',
        "",
        '{"text": null, "words": null}',
        '{"text": NaN, "words": null}',
    ]


@pytest.mark.parametrize("search", [[], ["--search"]])
def test_every_form_gives_the_librarys_tokens(command, sample_model, search):
    text, segmenter = '市图书馆新馆 "公共汽车"\t火车站', Segmenter.load(sample_model)
    tokens = segmenter.tokenize(text, mode="search" if search else "default")
    words = [word for word, _, _ in tokens if word.strip()]
    assert (tokens != segmenter.tokenize(text)) == bool(search)
    plain = *command[:3], *search
    assert cli(*plain, input=text).stdout == "  ".join(words) + "\n"
    record = cli(*command, *search, "--to", "jsonl", input=json.dumps({"text": text})).stdout
    assert json.loads(record)["words"] == words
    for line in record, cli(*plain, "--to", "jsonl", input=text).stdout:
        assert [(t["word"], t["start"], t["end"]) for t in json.loads(line)["tokens"]] == tokens


@pytest.mark.parametrize(
    "record, cause",
    [
        ('{"Text": "好", "id": 1}', "no field 'text'; it has 'Text', 'id'"),
        ('{"text": "好", "text": "坏"}', "the field 'text' is given more than once"),
        ('{"text": 7}', "the field 'text' is neither a string nor null"),
        ('{"text": "好", "words": 1}', "it already has a field 'words'"),
        ('[["text", "好"]]', "not an object"),
        ('{"text": "好"},', "not JSON (Extra data: column 14)"),
        pytest.param("[" * 100_000, "its JSON is nested too deeply", id="deep"),
    ],
)
def test_a_bad_record_is_named_and_nothing_is_lost(command, write, record, cause):
    good = json.dumps({"text": "好", "padding": "-" * 1000}) + "\n"
    path = write(content := good * 600 + record)  # Several pieces.
    assert f"{path}, line 601: {cause}" in refusal(*command, path, "-o", path)
    assert path.read_text("utf-8") == content


def test_nbest_goes_with_neither_field_nor_search(command):
    assert "--nbest or --field" in refusal(*command, "--nbest", 2)
    assert "--nbest or --search" in refusal(*command[:3], "--search", "--nbest", 2)
