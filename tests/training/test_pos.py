"""`--task pos`: one model that cuts and tags."""

import pickle

from memm_mpi import Model, Segmenter, Tagger, train

LINES = ["我们/r 喜欢/v 北京/ns 。/w", "他/r 喜欢/v 上海/ns 。/w", "北京/ns 欢迎/v 我们/r 。/w"] * 3
SENTENCES = [[tuple(token.split("/")) for token in line.split()] for line in LINES]


def cut_and_tag(model, text):
    words = Segmenter(model).cut(text)
    return list(zip(words, Tagger(model.tagger).tag([[word] for word in words]), strict=True))


def test_one_file_cuts_and_tags(tmp_path):
    model = train(SENTENCES, task="pos")
    model.save(tmp_path / "pos.h5")
    for each in model, Model.load(tmp_path / "pos.h5"), pickle.loads(pickle.dumps(model)):
        assert cut_and_tag(each, "他喜欢上海。") == SENTENCES[1]
        assert each.summary()["format_version"] == 2
