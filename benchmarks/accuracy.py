"""How well we segment, beside baselines and peers."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

import jieba
import numpy as np

from benchmarks.corpora import (
    CITYU,
    DOMAINS,
    GSD_DEV,
    GSD_TEST,
    PD98,
    PKU_GOLD,
    PKU_WORDS,
    Cut,
    lines_of,
    score,
    sentences,
    split,
    write_lines,
)
from benchmarks.ours import PRESETS, SAMPLE, model, train
from benchmarks.peers import baselines, trainers
from benchmarks.report import Options, Rows, main, size
from memm_mpi import Segmenter
from memm_mpi.stock.sources import DICTIONARY

_BANDS = {0.7: 0.05, 0.9: 0.025, 0.99: 0.005}  # Each probability, and how near counts as it.


def stock(_: Options) -> Rows:
    """Word F1 of the stock model, of one made without research-only data, and of jieba."""
    jieba.setLogLevel(logging.WARNING)
    unrestricted = train(SAMPLE, lexicon=DICTIONARY.locate())
    cuts = {
        "The stock model": Segmenter.load().cut,
        "The sample, with `--lexicon dict.txt`": unrestricted.segmenter().cut,
        "jieba": jieba.cut,
    }
    tests = {"PKU": PKU_GOLD, "CityU": CITYU, "GSDSimp": GSD_TEST} | DOMAINS
    for name, cut in cuts.items():
        f1 = {test: score(cut, gold)["f1"] for test, gold in tests.items()}
        mean = np.mean([f1[domain] for domain in DOMAINS])
        yield {"Segmenter": name} | f1 | {"Mean of the last three": mean}


def dictionaries(_: Options) -> Rows:
    """F1 of `default` with a soft user dictionary. The second list is the ideal one: the gold's own
    words that pd98 lacks and that occur twice or more."""
    trained, known = model("default"), {word for words in sentences(PD98) for word in words}
    with_jieba = trained.segmenter()
    with_jieba.load_userdict(DICTIONARY.locate())
    rows: dict[str, dict[str, float]] = defaultdict(dict)
    for name, gold in ({"PKU": PKU_GOLD} | DOMAINS).items():
        uses = Counter(word for words in sentences(gold) for word in words)
        with_ideal = trained.segmenter()
        for word in (word for word in uses if uses[word] > 1 and word not in known):
            with_ideal.add_word(word)
        rows["None"][name] = trained.f1(gold)
        rows["jieba's `dict.txt`"][name] = score(with_jieba.cut, gold)["f1"]
        rows["The gold's repeated unseen words"][name] = score(with_ideal.cut, gold)["f1"]
    for name, scores in rows.items():
        yield {"User dictionary": name} | scores


def search(_: Options) -> Rows:
    """The share of the gold's words of two characters or more that are among the tokens, at their
    place. In brackets, such tokens for each such word."""
    jieba.setLogLevel(logging.WARNING)
    stock_model = Segmenter.load()
    tokenizers = {
        "The stock model, plain": stock_model.tokenize,
        "The stock model, search mode": partial(stock_model.tokenize, mode="search"),
        "jieba, search mode": partial(jieba.tokenize, mode="search"),
    }
    for name, tokenize in tokenizers.items():
        results = {domain: _search_recall(tokenize, gold) for domain, gold in DOMAINS.items()}
        results["Mean"] = np.mean(list(results.values()), axis=0)
        yield {"Tokens": name} | {
            domain: f"{found:.3f} ({given:.2f})" for domain, (found, given) in results.items()
        }


def _search_recall(tokenize: Callable, gold: Path) -> tuple[float, float]:
    wanted = found = given = 0
    for words in sentences(gold):
        spans = {(start, end) for start, end in _spans(words) if end - start > 1}
        tokens = [(start, end) for _, start, end in tokenize("".join(words)) if end - start > 1]
        wanted += len(spans)
        found += len(spans.intersection(tokens))
        given += len(tokens)
    return found / wanted, given / wanted


def _spans(words: list[str]) -> set[tuple[int, int]]:
    return set(pairwise(accumulate(map(len, words), initial=0)))


def pku(_: Options) -> Rows:
    """The SIGHAN 2005 PKU test set, and GSDSimp's as text of another domain and standard. pd98 is
    a slightly larger edition of the bakeoff's training text, so these scores are close to, not
    strictly comparable with, its closed track's."""
    for name, source, cut in _segmenters():
        scores = score(cut)
        yield {
            "Segmenter": name,
            "Trained on": source,
            "Precision": scores["precision"],
            "Recall": scores["recall"],
            "F1": scores["f1"],
            "OOV recall": scores["oov_recall"],
            "GSDSimp F1": score(cut, GSD_TEST)["f1"],
        }


def _segmenters() -> Iterator[tuple[str, str, Cut]]:
    words, classic = set(lines_of(PKU_WORDS)), trainers.atoms_of(trainers.CLASSIC)
    yield "Maximum matching", "the bakeoff's word list", baselines.maximum_matching(words)
    yield "Character HMM", "pd98", baselines.hidden_markov_model(PD98)
    yield "One softmax per template", "pd98", baselines.softmax_per_template(PD98, classic)
    for preset in PRESETS:
        yield f"`{preset}`", "pd98", model(preset).segmenter().cut
    with_lexicon = train(PD98, lexicon=DICTIONARY.locate())
    yield "`default --lexicon`", "pd98 and jieba's dictionary", with_lexicon.segmenter().cut
    peer = trainers.passive_aggressive()
    yield trainers.PASSIVE_AGGRESSIVE, "pd98", trainers.crfsuite_cutter(peer)
    jieba.setLogLevel(logging.WARNING)
    yield "jieba", "its own data, to another standard", jieba.cut


def _small_corpora() -> dict[str, tuple[Path, Path]]:
    return {
        "CityU, the first 80% against the rest": split(CITYU, 0.8),
        "GSDSimp, dev against test": (GSD_DEV, GSD_TEST),
    }


def small(_: Options) -> Rows:
    """F1 after training on little text."""
    for name, (corpus, gold) in _small_corpora().items():
        scores = {f"`{preset}`": model(preset, corpus).f1(gold) for preset in PRESETS}
        yield {"Corpus": name, "Training words": sum(map(len, sentences(corpus)))} | scores


def l1(options: Options) -> Rows:
    """What `--l1` saves and costs, with `default` on pd98."""
    dense = model("default")
    for strength in [0, *map(float, options.l1.split(","))]:
        result = train(PD98, l1=strength) if strength else dense
        file_size = result.path.stat().st_size
        yield {
            "`--l1`": f"{strength:g}",
            "File": size(file_size),
            "Share": f"{file_size / dense.path.stat().st_size:.1%}",
            "Iterations": result.record["iterations"],
            "PKU F1": result.f1(),
        }


def fine_tuning(_: Options) -> Rows:
    """`default`, carried from newspaper text to GSDSimp's domain and standard."""
    both = (write_lines("dev.txt", map("  ".join, sentences(GSD_DEV))), PD98)
    results = {
        "pd98": model("default"),
        "GSDSimp dev": model("default", GSD_DEV),
        "Both at once": train(*both),
        "pd98, then GSDSimp dev with `--init`": train(GSD_DEV, init=model("default").path),
    }
    for name, result in results.items():
        yield {"Trained on": name, "GSDSimp test F1": result.f1(GSD_TEST), "PKU F1": result.f1()}


def calibration(_: Options) -> Rows:
    """The share of words that are right, among those given about each probability. In brackets,
    how many such words there are."""
    tests = {"pd98, the last tenth held out": split(PD98, 0.9), "PKU test": (PD98, PKU_GOLD)}
    for name, (corpus, gold) in (tests | _small_corpora()).items():
        for preset in PRESETS:
            given, right = np.array(list(_verdicts(model(preset, corpus).segmenter(), gold))).T
            row = {"Text": name, "Preset": f"`{preset}`"}
            for centre, reach in _BANDS.items():
                near = right[abs(given - centre) <= reach]
                row[f"{centre} ± {reach}"] = (
                    f"{near.mean():.3f} ({len(near):,})" if len(near) else None
                )
            yield row


def _verdicts(segmenter: Segmenter, gold: Path) -> Iterator[tuple[float, bool]]:
    """Each predicted word's probability, and whether it is right."""
    for words in sentences(gold):
        text, spans = "".join(words), _spans(words)
        tokens = zip(segmenter.tokenize(text), segmenter.probabilities(text), strict=True)
        yield from ((given, (start, end) in spans) for (_, start, end), given in tokens)


if __name__ == "__main__":
    main(
        [stock, dictionaries, search, pku, small, l1, fine_tuning, calibration],
        l1={"default": "0.5,1,2", "metavar": "X,Y", "help": "the penalties for l1 to try"},
    )
