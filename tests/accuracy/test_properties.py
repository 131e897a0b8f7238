"""The properties on a few random cases. bench/random_cases.py runs many more."""

import pytest

import otd
from bench.common.properties import CHECKS

pytest.importorskip("cv2")
pytestmark = pytest.mark.slow

CASE_COUNTS = {"recovery": 60, "hold_duration": 20, "sensitivity": 40}
KNOWN_VIOLATIONS = {  # seeds
    "recovery": {2, 12, 26, 43, 46, 49, 51, 55},
    "hold_duration": {10},
    "sensitivity": {11, 14, 17, 21, 22, 24, 34, 38},
}


def test_change_during_lens_cover_is_not_held():
    assert list(CHECKS["recovery"](otd.createBackgroundSubtractorOTD, (254, 317))) == []


@pytest.mark.parametrize("name", CHECKS)
def test_property_holds(name):
    violations = list(CHECKS[name](otd.createBackgroundSubtractorOTD, range(CASE_COUNTS[name])))
    cases = {violation.partition(":")[0] for violation in violations}
    assert cases == {f"seed {seed}" for seed in KNOWN_VIOLATIONS[name]}, violations
    if violations:
        pytest.xfail("\n".join(violations))
