"""A few dozen of the seeded faults of `benchmarks.faults`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="the faults need fork")


def test_no_fault_loses_or_moves_a_verdict():
    command = [sys.executable, "-m", "benchmarks.faults", "--seeds", "0:40"]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    totals = json.loads(run.stdout)
    assert (totals["faults"], totals["lost"], totals["moved"]) == (40, 0, 0)
    assert totals["stopped_or_cut"] >= 20
    assert totals["verdicts_checked"] >= 240


def test_a_lost_and_a_moved_verdict_would_be_counted():
    from benchmarks.faults import Outcome

    outcome = Outcome()
    truth = {"a": "yes: 1", "b": "no: 2", "c": "no: 3", "d": "no: 4"}
    outcome.compare({"a": "yes: 1", "e": "no: 2", "d": "yes: 5"}, truth, {"d": "yes: 5"})
    assert (outcome.lost, outcome.moved) == (1, 1)
