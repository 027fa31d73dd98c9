"""Work on threads keeps its order and its errors, and leaves BLAS as it found it."""

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from dimgauge.core.lazy import cached_property
from dimgauge.core.threads import ahead, in_threads, meanwhile, thread_count


def blas_threads():
    return min(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")


def test_overlapping_borrowers_restore_blas_even_after_an_error():
    with threadpool_limits(2):
        with pytest.raises(ZeroDivisionError), meanwhile(blas_threads) as other:
            assert list(in_threads(lambda _: blas_threads(), [0, 1, 2])) == [1, 1, 1]
            assert (other.result(), blas_threads(), thread_count()) == (1, 1, 2)
            list(in_threads(lambda number: 1 / number, [1, 0]))
        assert blas_threads() == 2


def test_items_made_ahead_keep_their_order_and_their_error():
    items = ahead(None if number == 2 else 12 // number for number in (3, 2, 1, 0))
    assert [next(items) for _ in range(3)] == [4, None, 12]
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_a_cached_property_may_wait_for_threads_that_use_it_on_other_objects():
    class Tree:
        def __init__(self, *children):
            self.children = children

        @cached_property
        def size(self):
            return 1 + sum(in_threads(lambda child: child.size, self.children))

    assert Tree(Tree(), Tree()).size == 3
