"""L-BFGS for long vectors, and with an L1 penalty OWL-QN (Andrew and Gao 2007).

The two-loop recursion runs on the dot products of the history, not on its vectors (Chen, Wang and
Zhou 2014). An iteration is then two streaming passes, and each slice of the vectors may live on
any thread or rank: only the dot products are summed across them.

The method works in the variables x / scale, which is to precondition it with scale².
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from memm_mpi.arrays import F32, F64, Array
from memm_mpi.errors import Diverged
from memm_mpi.threads import Threads
from memm_mpi.training.optimise import lbfgs_kernels as passes
from memm_mpi.training.optimise.lbfgs_kernels import BLOCK, HISTORY_SIZE

BYTES_PER_WEIGHT = 2 * 4 + 2 * HISTORY_SIZE * 2
_SUFFICIENT_DECREASE = 1e-4
_MOST_HALVINGS = 20


@dataclass
class Products:
    """Dot products of the steps s, the changes of gradient y, and the gradient g, by slot."""

    slots: list[int] = field(default_factory=list)  # Those in use, oldest first.
    sy: Array = field(default_factory=lambda: np.zeros((HISTORY_SIZE, HISTORY_SIZE)))
    yy: Array = field(default_factory=lambda: np.zeros((HISTORY_SIZE, HISTORY_SIZE)))
    sg: Array = field(default_factory=lambda: np.zeros(HISTORY_SIZE))
    yg: Array = field(default_factory=lambda: np.zeros(HISTORY_SIZE))
    gg: float = 0.0

    def next_slot(self) -> int:
        """Where the next pair goes: the first free slot, or else the oldest pair's."""
        free = [slot for slot in range(HISTORY_SIZE) if slot not in self.slots]
        return free[0] if free else self.slots[0]

    def direction(self, gain: float) -> F64:
        """The two-loop recursion: -H·g as coefficients of each s, each y and, last, g.

        q = -g
        for i from newest to oldest:  alpha_i = s_i·q / s_i·y_i;  q -= alpha_i y_i
        q *= gamma, which is s·y / y·y of the newest pair
        for i from oldest to newest:  q += (alpha_i - y_i·q / s_i·y_i) s_i
        """
        of_s, of_y = np.zeros(HISTORY_SIZE), np.zeros(HISTORY_SIZE)
        if not self.slots:  # Polyak's step: as far as the slope would need to make this `gain`.
            return np.r_[of_s, of_y, -min(gain / self.gg, 1)]
        alphas = {}
        for i in reversed(self.slots):
            alphas[i] = (self.sy[i] @ of_y - self.sg[i]) / self.sy[i, i]
            of_y[i] = -alphas[i]
        newest = self.slots[-1]
        gamma = self.sy[newest, newest] / self.yy[newest, newest]
        of_y *= gamma
        for i in self.slots:
            along_y = self.yy[i] @ of_y + self.sy[:, i] @ of_s - gamma * self.yg[i]
            of_s[i] = alphas[i] - along_y / self.sy[i, i]
        return np.r_[of_s, of_y, -gamma]


def _blocks_in(size: int) -> int:
    return math.ceil(size / BLOCK)


class Lbfgs:
    """Minimises f(x) + l1·‖x‖₁ in place, where f is never negative.

    `evaluate` returns f at `x` and fills `gradient`. `allreduce` sums an array over all who hold
    a slice of `x`, each of whom must make the same calls here.
    """

    def __init__(
        self,
        x: F32,
        gradient: F32,
        scale: F32,
        l1: float,
        evaluate: Callable[[], float],
        allreduce: Callable[[F64], F64],
        threads: Threads,
    ) -> None:
        self._evaluate, self._allreduce = evaluate, allreduce
        self._threads, self._l1 = threads, l1
        history = np.zeros((_blocks_in(len(x)) * 2 * HISTORY_SIZE, BLOCK), np.uint16)
        last_x, last_gradient = np.zeros((2, len(x)), np.float32)
        self._vectors = passes.Vectors(x, gradient, scale, last_x, last_gradient, history, l1)
        self._parts = [
            (_blocks_in(start), _blocks_in(stop)) for start, stop in threads.ranges(len(x))
        ]
        self._products, self._reach, self._power = Products(), 1.0, 1.0
        self.value = self.gradient_norm = math.nan

    def start(self, reach: float = 1, power: float = 1) -> None:
        """The first step aims to gain the share `reach` of the value. `scale` is put to `power`."""
        self._reach = reach
        self._raise_scale(power)
        self.value = self._evaluate()
        if self._l1:
            l1_norm = np.abs(self._vectors.x).sum(dtype=np.float64)
            self.value += self._l1 * float(self._allreduce(np.array([l1_norm]))[0])
        self._update_history(0)

    def step(self) -> bool:
        """Move to a lower point. False, with `x` as it was, if none can be found."""
        while self._products.gg > 0:
            slots = self._products.slots
            slot = self._products.next_slot()
            if self._line_search(slot):
                self._products.slots = [*(other for other in slots if other != slot), slot]
                self._update_history(slot)
                return True
            if not slots:
                break
            self._products.slots = []  # The history may have misled. Try straight downhill.
        return False

    def _raise_scale(self, power: float) -> None:
        self._power = power
        if power != 1:
            np.power(self._vectors.scale, power, out=self._vectors.scale)

    def _line_search(self, slot: int) -> bool:
        """Take the full step, or halve it until the value falls enough (Armijo's rule):

        f(x + s) < f(x) + _SUFFICIENT_DECREASE · g·s
        """
        coefficients = self._products.direction(self._reach * self.value).astype(np.float32)
        self._reach = 1.0
        slope, l1_norm = self._sweep(passes.take_step, 2, slot, coefficients, self._l1 > 0)
        value = self.value
        for _ in range(_MOST_HALVINGS):
            if not slope < 0:
                break
            value = self._evaluate() + self._l1 * l1_norm
            if -math.inf < value < self.value + _SUFFICIENT_DECREASE * slope:
                self.value = float(value)
                return True
            slope /= 2
            (l1_norm,) = self._sweep(passes.backtrack, 1, slot)
        if not math.isfinite(value + slope):
            raise Diverged
        self._vectors.x[:] = self._vectors.last_x
        return False

    def _update_history(self, slot: int) -> None:
        """Store the change of gradient as y in `slot`, and renew the dot products."""
        sums = self._sweep(passes.update_history, 4 * HISTORY_SIZE + 2, slot, self._l1 > 0)
        if not math.isfinite(self.value + sums.sum()):
            raise Diverged
        products = self._products
        sy, yy, products.sg, products.yg = sums[:-2].reshape(4, HISTORY_SIZE)
        products.sy[:, slot] = sy
        products.yy[slot] = products.yy[:, slot] = yy
        products.gg = float(sums[-2])
        self.gradient_norm = math.sqrt(sums[-1])
        if slot in products.slots and not products.sy[slot, slot] > 0:
            products.slots.remove(slot)  # Rounding has swamped the curvature along this step.

    def _sweep(self, sweep: Callable[..., None], size: int, *arguments: Any) -> F64:
        def run(part: tuple[int, int]) -> F64:
            sums, scratch = np.zeros(size), np.empty((2, BLOCK), np.float32)
            sweep(self._vectors, passes.Part(*part, sums, scratch), *arguments)
            return sums

        return self._allreduce(np.sum(self._threads.map(run, self._parts), axis=0))

    def numbers(self) -> dict[str, Any]:
        """With `vectors`, all the state there is."""
        products = {
            name: np.asarray(value).tolist() for name, value in vars(self._products).items()
        }
        return {
            "value": self.value,
            "gradient_norm": self.gradient_norm,
            "products": products,
            "power": self._power,
        }

    def set_numbers(self, numbers: dict[str, Any]) -> None:
        self.value, self.gradient_norm = numbers["value"], numbers["gradient_norm"]
        self._raise_scale(numbers["power"])
        saved = numbers["products"]
        arrays = {name: np.array(saved[name]) for name in ("sy", "yy", "sg", "yg")}
        self._products = Products(saved["slots"], gg=saved["gg"], **arrays)

    def vectors(self) -> Iterator[tuple[str, F32]]:
        """Each vector in turn, to be read or overwritten before the next is asked for."""
        yield "x", self._vectors.x
        yield "gradient", self._vectors.last_gradient
        widened = np.empty((_blocks_in(len(self._vectors.x)), BLOCK), np.uint32)
        for row in range(2 * HISTORY_SIZE):
            stored = self._vectors.history[row :: 2 * HISTORY_SIZE]
            np.left_shift(stored, 16, out=widened, dtype=np.uint32)
            name = f"s{row}" if row < HISTORY_SIZE else f"y{row - HISTORY_SIZE}"
            yield name, widened.view(np.float32).reshape(-1)[: len(self._vectors.x)]
            np.right_shift(widened, 16, out=stored, casting="unsafe")
