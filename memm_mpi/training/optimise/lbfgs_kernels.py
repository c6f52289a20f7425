"""The passes that L-BFGS makes over its long vectors.

Memory bandwidth sets their speed. So the history is kept as bfloat16, the top half of a float32,
and block by block, to be read as a single stream. The dot products are taken of the rounded
vectors, which keeps the recursion exact for the pairs that it has.
"""

from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F32, F64, F32x2, U16x2
from memm_mpi.kernels import Fixed, inline, kernel

HISTORY_SIZE = 5
BLOCK = 1024
_ZERO = np.float32(0)


class Vectors(NamedTuple):
    x: F32
    gradient: F32
    scale: F32
    last_x: F32
    last_gradient: F32  # Times `scale`.
    history: U16x2  # For each block, a row for each s and then one for each y.
    l1: float


class Part(NamedTuple):
    """One thread's blocks."""

    first: int
    stop: int
    sums: F64
    scratch: F32x2


@inline
def _narrow(value: np.float32) -> np.uint16:
    """The nearest bfloat16."""
    bits = np.float32(value).view(np.uint32)
    rounded = np.uint32(bits + np.uint32(0x8000))
    return np.uint16(rounded >> np.uint32(16))


@inline
def _widen(half: np.uint16) -> np.float32:
    return np.uint32(np.uint32(half) << np.uint32(16)).view(np.float32)


@inline
def _pseudo_gradient(gradient: np.float32, x: np.float32, l1: np.float32) -> np.float32:
    """The gradient with the L1 penalty's added: at 0, as much of it as pulls the sum toward 0."""
    highest = -l1 if x < 0 else l1
    lowest = l1 if x > 0 else -l1
    return gradient + max(min(-gradient, highest), lowest)


@kernel
def update_history(v: Vectors, part: Part, slot: int, has_l1: Fixed) -> None:
    """Store y = scale · (gradient - the last gradient) in `slot`.

    With g = scale · pseudo-gradient, the sums are s_k·y, y_k·y, s_k·g and y_k·g, each for every
    slot k, then g·g, and g·g unscaled.
    """
    y, g, l1 = part.scratch[0], part.scratch[1], np.float32(v.l1)
    for block in range(part.first, part.stop):
        span = slice(block * BLOCK, (block + 1) * BLOCK)
        x, scale = v.x[span], v.scale[span]
        gradient, last_gradient = v.gradient[span], v.last_gradient[span]
        history = v.history[block * 2 * HISTORY_SIZE :]
        stored_y = history[HISTORY_SIZE + slot]
        for i in range(len(x)):
            scaled = gradient[i] * scale[i]
            stored_y[i] = _narrow(scaled - last_gradient[i])
            last_gradient[i] = scaled
        scaled_square = square = _ZERO
        for i in range(len(x)):
            steepest = _pseudo_gradient(gradient[i], x[i], l1) if has_l1 else gradient[i]
            y[i] = _widen(stored_y[i])
            g[i] = steepest * scale[i]
            scaled_square += g[i] * g[i]
            square += steepest * steepest
        part.sums[4 * HISTORY_SIZE] += scaled_square
        part.sums[4 * HISTORY_SIZE + 1] += square
        for pair in range(HISTORY_SIZE):
            old_s, old_y = history[pair], history[HISTORY_SIZE + pair]
            sy = yy = sg = yg = _ZERO
            for i in range(len(x)):
                sy += _widen(old_s[i]) * y[i]
                yy += _widen(old_y[i]) * y[i]
                sg += _widen(old_s[i]) * g[i]
                yg += _widen(old_y[i]) * g[i]
            part.sums[pair] += sy
            part.sums[HISTORY_SIZE + pair] += yy
            part.sums[2 * HISTORY_SIZE + pair] += sg
            part.sums[3 * HISTORY_SIZE + pair] += yg


@kernel
def take_step(v: Vectors, part: Part, slot: int, coefficients: F32, has_l1: Fixed) -> None:
    """Move x by scale · s, and store s in `slot`. Sums: g·s and ‖x‖₁.

    s = of_g · g + Σ over slots k of (of_s[k] · s_k + of_y[k] · y_k)
    """
    step, g, l1 = part.scratch[0], part.scratch[1], np.float32(v.l1)
    for block in range(part.first, part.stop):
        span = slice(block * BLOCK, (block + 1) * BLOCK)
        x, last_x = v.x[span], v.last_x[span]
        scale, last_gradient = v.scale[span], v.last_gradient[span]
        history = v.history[block * 2 * HISTORY_SIZE :]
        of_g = coefficients[2 * HISTORY_SIZE]
        for i in range(len(x)):
            g[i] = (
                _pseudo_gradient(last_gradient[i], x[i], l1 * scale[i])
                if has_l1
                else last_gradient[i]
            )
            step[i] = of_g * g[i]
        for pair in range(HISTORY_SIZE):
            old_s, old_y = history[pair], history[HISTORY_SIZE + pair]
            of_s, of_y = coefficients[pair], coefficients[HISTORY_SIZE + pair]
            for i in range(len(x)):
                step[i] += of_s * _widen(old_s[i]) + of_y * _widen(old_y[i])
        for i in range(len(x)):
            # OWL-QN: a weight leaves zero only downhill, and stops at zero rather than cross it.
            blocked = has_l1 and x[i] == 0 and step[i] * g[i] >= 0
            s = _ZERO if blocked else _widen(_narrow(step[i]))
            moved = x[i] + s * scale[i]
            if has_l1 and moved * x[i] < 0:
                s, moved = -x[i] / scale[i], _ZERO
            last_x[i], x[i], step[i] = x[i], moved, s
        slope = l1_norm = _ZERO
        stored_s = history[slot]
        for i in range(len(x)):
            stored_s[i] = _narrow(step[i])
            slope += step[i] * g[i]
            l1_norm += abs(x[i])
        part.sums[0] += slope
        part.sums[1] += l1_norm


@kernel
def backtrack(v: Vectors, part: Part, slot: int) -> None:
    """Halve the step: x = (x + last_x) / 2 and s = s / 2. Sums: ‖x‖₁."""
    half = np.float32(0.5)
    for block in range(part.first, part.stop):
        span = slice(block * BLOCK, (block + 1) * BLOCK)
        x, last_x = v.x[span], v.last_x[span]
        stored_s = v.history[block * 2 * HISTORY_SIZE + slot]
        l1_norm = _ZERO
        for i in range(len(x)):
            x[i] = half * (x[i] + last_x[i])
            stored_s[i] = _narrow(half * _widen(stored_s[i]))
            l1_norm += abs(x[i])
        part.sums[0] += l1_norm
