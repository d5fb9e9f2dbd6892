import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitfold._common.ids import as_text, check_ids, find_rows

IDS = st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1)


@given(st.lists(IDS), st.lists(IDS, unique=True))
def test_find_rows_equals_a_search_of_the_list(wanted, ids):
    expected = [ids.index(id_) if id_ in ids else -1 for id_ in wanted]
    wanted, ids = check_ids(wanted, "wanted"), check_ids(ids, "ids")
    assert find_rows(wanted, ids).tolist() == expected
    assert find_rows(as_text(wanted), as_text(ids)).tolist() == expected


def test_a_number_is_not_looked_for_among_strings():
    with pytest.raises(TypeError, match="both be strings"):
        find_rows(np.array([7]), np.array(["7"], object))
