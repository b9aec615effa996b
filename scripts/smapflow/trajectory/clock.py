"""Putting the parts of a run on one clock."""

import bisect
import math
from array import array


def same_time(stamp: float) -> float:
    """The difference in ps below which two stamps, kept in float32 or as text, are one."""
    return 1e-3 + 2e-7 * abs(stamp)


class Clock:
    """The times of a run's records, as they are read in order.

    Stamps that go back to about where they began *restart* the clock, and what follows continues
    the run in a new *epoch*. Stamps that go back less *overlap*: the run was resumed from a
    checkpoint, and the later records replace the earlier.
    """

    def __init__(self) -> None:
        self.times = array("d")
        self.epoch = 0
        self.replaced = self.repeated = 0
        self._offset = 0.0
        self._first_stamp = self._last_stamp = math.nan
        self._interval = 0.0

    def place(self, stamp: float, repeats_last: bool) -> int | None:
        """The record's position in the run, or None if it only repeats the one before."""
        if not self.times:
            self._first_stamp = stamp
        elif stamp > self._last_stamp:
            self._interval = stamp - self._last_stamp
        elif self._restarts(stamp):
            self.epoch += 1
            self._first_stamp = self._last_stamp = stamp
            self._offset = self.times[-1] - stamp
            if repeats_last:
                self.repeated += 1
                return None
            self._offset += self._interval
        else:
            time = stamp + self._offset
            kept = bisect.bisect_left(self.times, time - same_time(stamp))
            self.replaced += len(self.times) - kept
            del self.times[kept:]
        self._last_stamp = stamp
        self.times.append(stamp + self._offset)
        return len(self.times) - 1

    def _restarts(self, stamp: float) -> bool:
        # Some engines write their first record one interval in.
        return stamp < self._last_stamp and stamp <= self._first_stamp + self._interval + same_time(
            stamp
        )
