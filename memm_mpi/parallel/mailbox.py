"""Messages between ranks whose cores have better things to do than wait for them."""

import time
from typing import Any

# Seconds between looks. They double while nothing happens.
_SHORTEST_REST = 0.0002
_LONGEST_REST = 0.005


class Mailbox:
    """Sends and receives without blocking, in order. One thread at a time may use it."""

    def __init__(self, mpi_comm: Any, status: Any) -> None:
        self._mpi, self._status = mpi_comm, status
        self._leaving: list[Any] = []
        self._arriving: tuple[int, Any] | None = None
        self._rest = _SHORTEST_REST

    def post(self, value: Any, rank: int) -> None:
        self._leaving.append(self._mpi.isend(value, rank))
        self._rest = _SHORTEST_REST

    def poll(self) -> tuple[int, Any] | None:
        """The sender and value of the next message, if all of it is here."""
        if not self._arriving and (message := self._mpi.improbe(status=self._status)):
            self._arriving = self._status.source, message.irecv()
            self._rest = _SHORTEST_REST
        if self._arriving:
            rank, request = self._arriving
            is_whole, value = request.test()
            if is_whole:
                self._arriving = None
                return rank, value
        return None

    def wait(self) -> Any:
        """The value of the next message."""
        while not (letter := self.poll()):
            self.rest()
        return letter[1]

    def rest(self) -> None:
        """Sleep a little. A rank that only yields its core still takes a share of it."""
        self._leaving = [request for request in self._leaving if not request.test()[0]]
        time.sleep(self._rest)
        if not self._arriving:  # Some transports move a long message only while they are asked.
            self._rest = min(2 * self._rest, _LONGEST_REST)

    def flush(self) -> None:
        while self._leaving:
            self.rest()
