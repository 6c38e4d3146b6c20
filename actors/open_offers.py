"""The backend's list of offers, kept from one full round to the next. It decides nothing."""

from bisect import bisect_left

from sparksim import messages as m


class OpenOffers:
    """In the order in which the executors registered. A round then costs what has changed since the last."""

    def __init__(self) -> None:
        self._serials: list[int] = []
        self._offers: list[m.WorkerOffer] = []
        self._by_serial: dict[int, m.WorkerOffer] = {}
        self._round: m.ResourceOffers | None = None

    def place(self, serial: int, offer: m.WorkerOffer | None) -> None:
        """Adds or replaces that executor's offer, or with None withdraws it."""
        if offer is (listed := self._by_serial.get(serial)) or (listed and offer == listed):
            return
        at, self._round = bisect_left(self._serials, serial), None
        old = slice(at, at + (self._by_serial.pop(serial, None) is not None))
        self._serials[old], self._offers[old] = ([serial], [offer]) if offer else ([], [])
        if offer:
            self._by_serial[serial] = offer

    def full_round(self) -> m.ResourceOffers:
        self._round = self._round or m.ResourceOffers(offers=tuple(self._offers), full=True)
        return self._round
