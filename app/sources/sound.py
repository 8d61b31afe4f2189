"""A source's sound, still compressed, on its way to a writer."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import av


class SoundPacket(NamedTuple):
    track: int
    time: float
    duration: float
    packet: "av.Packet"


class Sound:
    """Travels beside the frames and not in them, so that none is lost when a live frame is dropped."""

    def __init__(self, tracks: "Sequence[av.AudioStream]" = ()) -> None:
        self.tracks = tracks
        self.wanted = False
        self.zero = 0.0
        self._packets: deque[SoundPacket] = deque()

    def listen(self) -> None:
        """Keep packets from now on. Until then they are discarded, so that they cannot pile up."""
        self.wanted = True

    def add(self, packet: SoundPacket) -> None:
        if self.wanted and packet.track < len(self.tracks):
            self._packets.append(packet)

    def take(self, until: float) -> Iterator[SoundPacket]:
        """The waiting packets that begin before `until`, with their times counted from `zero`."""
        while self._packets and self._packets[0].time - self.zero < until:
            packet = self._packets.popleft()
            yield packet._replace(time=packet.time - self.zero)
