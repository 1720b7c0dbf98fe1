"""What an ablation's report claims, and how it shows it."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind

from commands import ROOT, write_files
from docctx.corpus.text_files import TextFile
from docctx.encoding.preprocessor import Preprocessor
from docctx_runtime.evaluation.ablation.changes import largest_changes
from docctx_runtime.evaluation.ablation.charts import Axis
from docctx_runtime.evaluation.ablation.report import tables
from docctx_runtime.evaluation.ablation.report_html import as_html
from docctx_runtime.evaluation.metrics import METRICS
from docctx_runtime.evaluation.testset import AlignedText
from docctx_runtime.evaluation.uncertainty import RESAMPLES, Estimate


def estimate(runs, test_error=0.1, seed=0):
    return Estimate(list(runs), np.random.default_rng(seed).normal(np.mean(runs), test_error, RESAMPLES))


def report(baseline, system, changes=(), **reliance):
    first = estimate(baseline, seed=1)
    systems = {"baseline": first.figures(), "system": estimate(system).figures(first)}
    test = {
        "lines": 9,
        "unseen": False,
        "scores": dict.fromkeys(METRICS, systems),
        "signatures": {},
        "counts": {},
    }
    groups = {name: {**each, "groups": {}} for name, each in systems.items()}
    return {
        "seeds": list(range(len(baseline))),
        "contrastive": {"name": "set", "half": "all", "items": 9, "chance": 50, "systems": groups},
        "tests": {"talks": {**test, "changes": {"system": changes}}},
        "reliance": {"system": reliance} if reliance else {},
        "curves": {name: [{"loss": [(100, 7.31), (730, 4.17)], "bleu": []}] for name in systems},
    }


@pytest.mark.parametrize(
    ("baseline", "system", "starred"),
    [
        ([16.9, 14.1], [17.7, 14.9], False),
        ([16.9, 14.1], [16.3, 16.3], False),
        ([15.5, 15.5], [15.6, 15.6], False),
        ([15.5], [25.5], False),
        ([15.4, 15.6], [16.9, 17.1], True),
        ([15.4, 15.6, 15.5], [14.6, 14.8, 14.7], True),
    ],
)
def test_a_star_allows_for_the_seeds_and_the_test_set_in_every_metric(baseline, system, starred):
    cells = [cell for table in tables(report(baseline, system)) for cell in table.rows[2] if "(" in cell]
    assert ["*" in cell for cell in cells] == [starred] * (1 + len(METRICS))


def test_scores_are_given_by_seed_only_if_there_are_several():
    assert all("by seed" not in table.rows[0] for table in tables(report([1], [2])))
    assert {(table.rows[0][2], table.rows[2][2]) for table in tables(report([1, 2], [3, 4]))} == {
        ("by seed", "3.0, 4.0")
    }


@pytest.mark.parametrize(
    ("count", "said"), [(7, "7 words of the references, too few"), (1200, "1,200 words of the references.")]
)
def test_the_report_says_how_many_pronouns_were_counted(count, said):
    figures = report([1], [2])
    figures["tests"]["talks"]["counts"] = {"pronouns": count}
    assert f"Pronouns rests on {said}" in as_html(figures)


def test_on_an_endless_test_set_the_seeds_are_compared_by_students_test():
    baseline, system = [16.9, 14.1, 15.2], [18.0, 17.1, 19.3]
    ours, theirs = estimate(system, 0).figures(estimate(baseline, 0)), ttest_ind(system, baseline)
    assert ours["p"] == pytest.approx(theirs.pvalue)
    assert ours["change_interval"] == pytest.approx(list(theirs.confidence_interval()))


@pytest.mark.parametrize("seed_error", [0.3, 1, 5])
def test_equal_systems_get_a_star_at_most_one_time_in_twenty(seed_error):
    chance = np.random.default_rng(2)

    def system():
        return estimate(chance.normal(chance.normal(), seed_error, 2), 1, chance)

    assert np.mean([system().figures(system())["p"] < 0.05 for _ in range(600)]) < 0.06


def test_an_annotation_is_called_used_only_if_its_interval_is_below_zero():
    intervals = {"a": [-0.3, -0.1], "b": [-0.3, 0.1], "c": [-0.3, -0.0001], "d": [0.1, 0.2], "e": None}
    probes = {name: {"lines": 5, "change": -0.2, "interval": ends} for name, ends in intervals.items()}
    *_, table = tables(report([1], [1], **probes, f={"lines": 0}))
    assert [row[-1] for row in table.rows[1:]] == [
        "yes",
        *["no sign of it"] * 3,
        *["too few lines to tell"] * 2,
    ]


@given(st.lists(st.floats(0, 1e6), min_size=1, max_size=4))
def test_ticks_are_few_and_round_and_enclose_the_values(values):
    axis = Axis(values, 0, 100)
    ticks = [float(label.replace(",", "")) for _, label in axis.ticks()]
    assert len({f"{step:.3e}" for step in np.diff(ticks)}) == 1 and 2 <= len(ticks) <= 7
    assert re.match(r"[125]\.000", f"{ticks[1] - ticks[0]:.3e}")
    assert all(0 <= axis(value) <= 100 for value in values)


def test_every_group_of_charts_has_a_legend():
    page = as_html(report([15.4, 15.6], [16.9, 17.1]))
    legends = re.findall(r'<div class="legend">(.*?)</div><div class="charts">', page)
    marks = ["mean over seeds", "one seed", "95% interval on the test set"]
    assert [re.findall("</svg>(.*?)</span>", each) for each in legends] == [
        marks,
        marks,
        ["baseline", "system"],
    ]


def test_a_changed_sentence_comes_with_those_before_it_in_its_document(tmp_path):
    sources, right = [f"Sentence {letter}." for letter in "abcdef"], "Das ist der richtige und lange Satz."
    write_files(tmp_path, en="\n".join(sources), de="\n".join([right] * 6), ids="1\n1\n1\n1\n2\n2")
    text = AlignedText.read([TextFile(code, tmp_path / code) for code in ("en", "de")], tmp_path / "ids")
    preprocessor = Preprocessor.load(ROOT / "tests" / "samples" / "0.2.0" / "model")
    changes = largest_changes(text, ("en", "de"), preprocessor, [*"ABCDEF"], [*"ABC", right, right, right])
    context = {change["line"]: [each["output"] for each in change["context"]] for change in changes}
    assert context == {4: ["B", "C"], 5: [], 6: [right]}
    shown = re.sub("<code>.*?</code>|<[^>]*>", "", as_html(report([1], [1], changes)))
    assert re.search(r"before it\s*Sentence b\s*\.\s*Sentence c\s*\.\s*translated asB Cline 4", shown)


def test_only_the_changed_characters_are_marked_in_text_without_spaces():
    change = {"line": 1, "change": 1, "context": [], "source": "", "reference": ""}
    page = as_html(report([1], [1], [{**change, "baseline": "他买了 iPad 吗", "output": "她买了 iPod 吗"}]))
    assert "<mark>她</mark>买了 <mark>iPod</mark> 吗" in page
