import math

import pytest

from cder.errors import DataFault, Reason
from cder.quality.tiers import Verdict, judge
from cder.study.settings.qc import QcSettings

MEASURED = {"c_star": 0.6, "lag_s": -0.08, "pdr": 0.15}


def test_a_fault_gives_the_tier_below_what_it_spoils():
    no_face, no_events = DataFault(Reason.NO_FACE, "none"), DataFault(Reason.NO_EVENTS, "empty")
    assert judge(no_face, no_events, QcSettings()) == Verdict(0, Reason.NO_FACE, "none")
    assert judge(None, no_events, QcSettings()) == Verdict(2, Reason.NO_EVENTS, "empty")
    assert judge(None, None, QcSettings(min_correlation=1)) == Verdict(1)
    assert judge(None, MEASURED, QcSettings()) == Verdict(3)


@pytest.mark.parametrize(
    ("key", "passes", "fails", "reason"),
    [
        ("min_correlation", 0.6, 0.61, Reason.LOW_CORRELATION),
        ("max_lag_s", 0.08, 0.07, Reason.LARGE_LAG),
        ("max_pdr", 0.15, 0, Reason.LARGE_PDR),
    ],
)
def test_a_pass_mark_is_inclusive_and_named_when_missed(key, passes, fails, reason):
    assert judge(None, MEASURED, QcSettings(**{key: passes})).tier == 3
    verdict = judge(None, MEASURED, QcSettings(**{key: fails}))
    assert (verdict.tier, verdict.reason) == (2, reason)
    assert f"qc.{key}" in verdict.detail


def test_what_could_not_be_measured_fails_only_a_mark_that_is_set():
    flat = dict.fromkeys(MEASURED, math.nan)
    assert judge(None, flat, QcSettings()).tier == 3
    assert judge(None, flat, QcSettings(max_pdr=1)).reason == Reason.LARGE_PDR
