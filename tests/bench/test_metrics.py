import csv
import json
import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldsearch.bench import comparability, metrics, statistics
from fieldsearch.bench.run_record import BenchmarkCoverage
from fieldsearch.bench.settings import Settings


def test_every_official_case_agrees(data):
    cases = list(map(json.loads, (data / "inquire/metric_cases.jsonl").read_text().splitlines()))
    assert len(cases) == 28
    for case in cases:
        ours = metrics.score(
            case["relevant"], case["scores"], case["total_relevant"], len(case["relevant"])
        )
        for name, value in vars(ours).items():
            assert case[name] is None or value == pytest.approx(case[name], abs=1e-9, rel=0)


def test_a_worked_example():
    scores = metrics.score([False, True, False, True], [0.9, 0.8, 0.7, 0.6], total=3, k=4)
    ndcg = (1 / math.log2(3) + 1 / math.log2(5)) / (1 + 1 / math.log2(3) + 1 / 2)
    assert vars(scores) == pytest.approx(
        {"ap": (1 / 2 + 2 / 4) / 3, "ndcg": ndcg, "mrr": 0.5, "precision": 0.5, "recall": 2 / 3}
    )


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 3)), min_size=1, max_size=20), st.randoms())
def test_the_order_of_tied_scores_does_not_matter(results, random):
    first = metrics.score(*zip(*results, strict=True), total=25, k=20)
    random.shuffle(results)
    second = metrics.score(*zip(*results, strict=True), total=25, k=20)
    assert (first.ap, first.ndcg) == pytest.approx((second.ap, second.ndcg))


def test_the_bootstrap_agrees_with_the_normal_interval():
    assert statistics.bootstrap_interval([0, 100] * 200) == pytest.approx((45.1, 54.9), abs=0.4)


def test_the_paired_test_agrees_with_the_exact_one():
    assert statistics.sign_flip_p([1, 2, 3, 4, 5]) == pytest.approx(2 / 32, abs=0.01)
    assert statistics.sign_flip_p([0, 0, 0]) == 1


WHOLE = BenchmarkCoverage(4_813_543, 4_813_543, 24_000, 24_000, 0)


@pytest.mark.parametrize(
    ("settings", "official_labels", "coverage", "ranked", "words"),
    [
        (Settings(), True, WHOLE, True, "INQUIRE's own labels"),
        (Settings(), False, WHOLE, False, "not INQUIRE's labels"),
        (Settings(split="val"), True, WHOLE, False, "not the test split"),
        (Settings(taxon_filter=True), True, WHOLE, False, "uses metadata"),
        (
            Settings(),
            True,
            BenchmarkCoverage(480_000, 480_000, 24_000, 24_000, 0),
            False,
            "Partial collection.*10.0%",
        ),
        (
            Settings(),
            True,
            BenchmarkCoverage(5_000_000, 5_000_000, 24_000, 900, 0),
            False,
            "900 of the 24,000",
        ),
        (
            Settings("rerank"),
            True,
            BenchmarkCoverage(15_584, 0, 15_585, 15_584, 1),
            False,
            "Partial",
        ),
    ],
)
def test_only_the_whole_official_benchmark_is_ranked(
    settings, official_labels, coverage, ranked, words
):
    verdict, statement = comparability.judge(settings, official_labels, coverage)
    assert verdict == ranked
    assert re.search(words, statement)


def test_the_shipped_scores_are_the_published_ones(data):
    with open(data / "inquire/published_scores.csv", encoding="utf-8") as file:
        expected = {(r["task"], r["source"], r["method"]): r for r in csv.DictReader(file)}
    shipped = {
        (task, source, row.method): row
        for task in ("fullrank", "rerank")
        for source in comparability.SOURCES
        for row in comparability.leaderboard(task, source)
    }
    assert shipped.keys() == expected.keys()
    for key, row in shipped.items():
        figures = {"overall": row.ap} | {
            name.lower(): ap for name, ap in row.by_supercategory.items()
        }
        assert figures == {name: float(expected[key][name]) for name in figures}
