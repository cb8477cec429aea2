import time
from itertools import count, islice

import pytest

from paraaf_keras.batches import in_order


@pytest.mark.parametrize("size", [0, 1, 2, 30])
def test_results_keep_their_order(size):
    assert list(in_order(lambda item: time.sleep(0.003 * (item % 3 == 0)) or -item, range(size))) == [
        -item for item in range(size)
    ]


def test_items_are_read_only_a_little_ahead():
    items = count()
    assert list(islice(in_order(abs, items), 3)) == [0, 1, 2] and next(items) < 25


def test_an_error_comes_at_its_turn():
    results = in_order(lambda item: 1 / item, [1, 2, 0, 4])
    assert [next(results), next(results)] == [1, 0.5]
    with pytest.raises(ZeroDivisionError):
        next(results)
