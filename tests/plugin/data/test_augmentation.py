import re

import numpy as np
import pytest

from commands import write_files
from docctx.encoding.databin import DataBin
from docctx.options import AnnotationOptions
from docctx.preparation.prepare import prepare
from fairseq_docctx.data.augmentation import VARIATIONS, AugmentedDataset
from fairseq_docctx.data.batches import BatchLimits
from fairseq_docctx.data.collation import source_lines, without_context
from fairseq_docctx.data.parallel import Bitext, ParallelDataset

SOURCE, TARGET = "We don't need 12 plans.", "Wir brauchen keine 12 Pläne."


@pytest.fixture(scope="module")
def databin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("augmentation")
    english, german = (f"{line}\n{line}\n\n" * 1000 for line in (SOURCE, TARGET))
    corpus = write_files(folder / "corpus", train_en=english, train_de=german)
    prepare([corpus], "en-de", folder / "bin", AnnotationOptions(factors=("upos",), context=1), hold_out=0)
    return DataBin(folder / "bin")


def augmented(databin, seed=1, epoch=1):
    bitext = Bitext.load(databin, databin.sets[0], "en", "de")
    bitext.keep_learnable(512, 512)
    return AugmentedDataset(ParallelDataset([bitext], databin.preprocessor.vocabulary), 64, seed, epoch)


def test_each_variation_changes_the_sentence_and_leaves_its_context(databin):
    dataset, pieces = augmented(databin), databin.preprocessor.vocabulary.source
    (plain,) = source_lines(dataset.collater([1])["net_input"])
    context, pairs = plain[plain[:, -1] > 0], []
    for kind in range(1, len(VARIATIONS) + 1):
        sample = dataset.collater([1 + 2000 * kind])
        (rows,) = source_lines(sample["net_input"])
        assert rows[: len(context)].tolist() == context.tolist() and not rows[len(context) :, -1].any()
        pairs.append(
            (pieces.decode(rows[len(context) :, 0].tolist()), pieces.decode(sample["target"][0].tolist()))
        )
    renamed, alone, *others = pairs
    number = re.search(r"\d+", renamed[0])[0]
    assert number != "12" and renamed == (SOURCE.replace("12", number), TARGET.replace("12", number))
    assert alone[0] == alone[1] and " " not in alone[0]
    assert others == [
        (SOURCE[:-1], TARGET[:-1]),
        (SOURCE.upper(), TARGET.upper()),
        ("We Don't Need 12 Plans.", TARGET),
        (SOURCE.replace("'", "’"), TARGET),
    ]


def test_an_invented_word_has_no_factors_and_a_recased_one_keeps_them(databin):
    alone, capitals = (
        source_lines(augmented(databin).collater([2000 * kind])["net_input"])[0] for kind in (2, 4)
    )
    assert not alone[:, 1].any() and capitals[:, 1].all()


def test_an_epoch_has_every_pair_within_the_limits_and_follows_its_seed(databin):
    def epoch(*seed):
        dataset = augmented(databin, *seed)
        samples = list(
            map(dataset.collater, BatchLimits(200, None).batches(*dataset.choose(np.arange(2000))))
        )
        assert sorted(index for sample in samples for index in sample["id"].tolist()) == list(range(2000))
        assert max(sample["net_input"]["src_tokens"].numel() for sample in samples) <= 200
        return [sample["target"].tolist() for sample in samples]

    assert epoch(1, 1) == epoch(1, 1)
    assert epoch(1, 2) != epoch(1, 1) != epoch(2, 1)


def test_a_batch_without_its_context_is_that_of_the_sentences_alone(databin):
    bitext = Bitext.load(databin, databin.sets[0], "en", "de")
    dataset, lines = ParallelDataset([bitext], databin.preprocessor.vocabulary), list(range(6))
    whole, alone = (each.collater(lines)["net_input"] for each in (dataset, dataset.without_context()))
    stripped = without_context(whole, databin.preprocessor.vocabulary.source.special.pad)
    assert whole["src_lengths"].sum() > alone["src_lengths"].sum()
    assert all(stripped[name].equal(alone[name]) for name in alone)
