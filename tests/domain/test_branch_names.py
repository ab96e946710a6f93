import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from a2d2.domain.forge.branch_names import free_branch

parts = st.sampled_from(["a", "A", "b", "b-2", "a-b", "A-B", "a-b-2"])
names = st.lists(parts, min_size=1, max_size=3).map("/".join)


@pytest.mark.parametrize(
    ("taken", "name"),
    [
        (["main", "a2d2/issue-10", "a2d2-old"], "a2d2/issue-1"),
        (["a2d2"], "a2d2-issue-1"),
        (["A2D2"], "a2d2-issue-1"),
        (["A2D2/notes"], "a2d2-issue-1"),
        (["a2d2/issue-1/x"], "a2d2/issue-1-2"),
        (["a2d2/Issue-1"], "a2d2/issue-1-2"),
        (["a2d2", "a2d2-issue-1", "a2d2-issue-1-2/x"], "a2d2-issue-1-3"),
    ],
)
def test_the_name_changes_only_as_far_as_it_must(taken, name):
    assert free_branch("a2d2/issue-1", taken) == name


@settings(derandomize=True, deadline=None, max_examples=300)
@given(names, st.lists(names, max_size=8))
def test_the_name_is_no_taken_one_nor_inside_one_nor_around_one(wanted, taken):
    name = f"{free_branch(wanted, taken).lower()}/"
    for other in (f"{each.lower()}/" for each in taken):
        assert not name.startswith(other)
        assert not other.startswith(name)
