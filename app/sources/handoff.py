"""Passes frames from the thread that reads them to the thread that uses them."""

from collections import deque
from collections.abc import Callable, Iterator
from threading import Condition
from typing import Generic, TypeVar

Item = TypeVar("Item")

READ_AHEAD = 3
# Windows delivers Ctrl-C only between waits.
_LONGEST_WAIT = 0.1


class Handoff(Generic[Item]):
    """A queue that makes the producer wait when it is full or, with `newest_only`, replaces what was not yet taken.

    The first item is never replaced, since time is counted from it.
    """

    def __init__(self, newest_only: bool) -> None:
        self.cancelled = False
        self._newest_only = newest_only
        self._items: deque[Item] = deque()
        self._started = self._finished = False
        self._error: BaseException | None = None
        self._changed = Condition()

    def put(self, item: Item) -> None:
        with self._changed:
            if not self._newest_only:
                self._wait_until(lambda: len(self._items) < READ_AHEAD)
            elif len(self._items) > (0 if self._started else 1):
                self._items.pop()
            self._items.append(item)
            self._changed.notify_all()

    def finish(self, error: BaseException | None = None) -> None:
        """End the iteration after the items that are queued, by raising `error` if there is one."""
        with self._changed:
            self._finished, self._error = True, error
            self._changed.notify_all()

    def cancel(self) -> None:
        """End the iteration now, and release the producer. Safe from any thread, and from a signal handler."""
        with self._changed:
            self.cancelled = True
            self._changed.notify_all()

    def sleep(self, seconds: float) -> None:
        """Wait that long, or until cancelled."""
        with self._changed:
            self._changed.wait_for(lambda: self.cancelled, seconds)

    def __iter__(self) -> Iterator[Item]:
        while True:
            with self._changed:
                self._wait_until(lambda: bool(self._items) or self._finished)
                if self.cancelled:
                    return
                if not self._items:
                    break
                item, self._started = self._items.popleft(), True
                self._changed.notify_all()
            yield item
        if self._error:
            raise self._error

    def _wait_until(self, ready: Callable[[], bool]) -> None:
        while not (self.cancelled or ready()):
            self._changed.wait(_LONGEST_WAIT)
