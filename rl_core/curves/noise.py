"""How much independent evidence a noisy, autocorrelated series holds."""

import numpy as np

from rl_core.typing import FloatArray


def standardise(y: FloatArray) -> tuple[FloatArray, float]:
    """``y`` shifted and scaled into [-1, 1], and the scale: squares of 1e200 would overflow."""
    middle = y.min() / 2 + y.max() / 2
    scale = float(y.max() / 2 - y.min() / 2) or 1.0
    return (y - middle) / scale, scale


def mean(y: FloatArray) -> float:
    """The mean, finite even where the sum is not."""
    with np.errstate(over="ignore", invalid="ignore"):
        plain = float(y.mean())
    return plain if np.isfinite(plain) else float((y / len(y)).sum())


def dot(a: FloatArray, b: FloatArray) -> float:
    # BLAS would wake a pool of threads, which on a busy machine costs more than the sum.
    return float(np.einsum("i,i", a, b))


def independent_share(residuals: FloatArray, fitted: int, growth: float = 2.0) -> float:
    """Effective sample size over sample size, (1 - r) / (1 + r) for a lag-1 correlation r.

    Fitting ``fitted`` coefficients soaks up slow noise and biases r down, so it is corrected
    to first order in 1 / n. ``growth`` is how fast that bias grows with r.
    """
    energy = dot(residuals, residuals)
    if energy == 0:
        return 1.0
    r = dot(residuals[1:], residuals[:-1]) / energy
    r = min(max(r + fitted * (1 + growth * r) / len(residuals), 0.0), 1.0)
    return (1 - r) / (1 + r)


def off_curve(v: FloatArray, degree: int) -> FloatArray:
    """What is left of ``v`` after a polynomial in its position is taken away."""
    t = np.linspace(-1.0, 1.0, len(v))
    every = max(1, len(v) // 20_000)
    return v - np.polyval(np.polyfit(t[::every], v[::every], degree), t)
