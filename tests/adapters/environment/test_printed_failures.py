"""The failing tests in outputs that were recorded from the real runners."""

from pathlib import Path

import pytest

from a2d2.adapters.environment.printed_failures import printed_failures

SAID = {
    "unittest": {
        "test_broken (unittest.loader._FailedTest.test_broken)": "No module named 'missing'",
        "test_sizes (test_shop.Shop.test_sizes) (n=1)": "KeyError: 1",
        "test_sizes (test_shop.Shop.test_sizes) (n=2)": "KeyError: 2",
        "test_total (test_shop.Shop.test_total)": "1 != 2",
    },
    "go": {"TestTotal": "got 1, want 2", "TestSizes": "", "TestSizes/too_big": "no room", "TestPanic": "nil map"},
    "cargo": {"tests::total": "right: 2", "src/lib.rs - total (line 1)": "right: 3"},
    "jest": {
        "shop > total > is rounded": "Expected value",
        "shop > throws": 'thrown: "plain"',
        "a.test.js": "from 'a.test.js'",
        "b.test.js": "from 'b.test.js'",
    },
    "vitest": {
        "a.test.cjs": "Cannot find module",
        "shop.test.cjs > shop > total > is rounded": "1 == 2",
        "shop.test.cjs > shop > throws": "Unknown Error: plain",
    },
    "mocha": {"shop throws": "was thrown", "shop total is rounded": "1 == 2"},
}


@pytest.mark.parametrize("runner", SAID)
def test_each_failure_is_found_with_what_it_said(runner):
    failures = printed_failures((Path(__file__).parent / f"outputs/{runner}.txt").read_text())

    assert failures.keys() == SAID[runner].keys()
    assert all(said in failures[name] for name, said in SAID[runner].items())
