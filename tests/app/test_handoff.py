from threading import Thread

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facesieve.app.sources.handoff import Handoff


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.integers(), max_size=50))
def test_a_file_loses_nothing_and_its_error_comes_last(items):
    handoff, taken = Handoff(newest_only=False), []

    def produce():
        for item in items:
            handoff.put(item)
        handoff.finish(EOFError())

    Thread(target=produce).start()
    with pytest.raises(EOFError):
        taken.extend(handoff)
    assert taken == items


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 5), min_size=1, max_size=10))
def test_a_live_consumer_gets_the_first_item_and_then_always_the_newest(bursts):
    handoff, sent = Handoff(newest_only=True), 0
    items = iter(handoff)
    handoff.put(0)
    for number, burst in enumerate(bursts):
        for _ in range(burst):
            handoff.put(sent := sent + 1)
        if not number:
            assert next(items) == 0
        assert next(items) == sent
