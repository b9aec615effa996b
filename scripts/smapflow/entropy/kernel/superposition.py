"""The best proper rotation of one set of sites onto another, for a vector of pairs at a time.

With M the 3×3 covariance of the two sets, the best rotation raises tr M by a *gain* δ, and the
squared deviation falls by 2δ. Horn's quaternion matrix (J. Opt. Soc. Am. A 4, 629, 1987), less
tr M, is [[0, aᵀ], [a, -B]], where the *torque* a is the antisymmetric part of M and the
*stiffness* is B = 2 tr M - M - Mᵀ. Its largest eigenvalue is δ, the largest root of

    δ det(B + δ) - aᵀ adj(B + δ) a.

For frames that are nearly superposed already, a and δ are small and nothing large cancels.
"""

from typing import TypeAlias

from smapflow.entropy.kernel.compiled import inlined
from smapflow.entropy.kernel.simd import Vector, any_lane, like, sqrt, where

Triple: TypeAlias = tuple[Vector, Vector, Vector]
Matrix: TypeAlias = tuple[Triple, Triple, Triple]
Symmetric: TypeAlias = tuple[Vector, Vector, Vector, Vector, Vector, Vector]  # xx yy zz yz zx xy

FLOAT32_ROUNDING = 2.0**-24
FLOAT64_ROUNDING = 2.0**-53
# A double root, as collinear sites have, gains two bits an iteration. Simple roots need 1 to 4.
MOST_ITERATIONS = 40


@inlined
def dot(u: Triple, v: Triple) -> Vector:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]


@inlined
def add_scaled(total: Triple, factor: Vector, v: Triple) -> Triple:
    return total[0] + factor * v[0], total[1] + factor * v[1], total[2] + factor * v[2]


@inlined
def add_outer(total: Matrix, u: Triple, v: Triple) -> Matrix:
    return (
        add_scaled(total[0], u[0], v),
        add_scaled(total[1], u[1], v),
        add_scaled(total[2], u[2], v),
    )


@inlined
def zero_matrix(precision: float) -> Matrix:
    zero = like(precision, 0)
    return (zero, zero, zero), (zero, zero, zero), (zero, zero, zero)


@inlined
def trace(m: Matrix) -> Vector:
    return m[0][0] + m[1][1] + m[2][2]


@inlined
def torque_of(m: Matrix) -> Triple:
    return m[1][2] - m[2][1], m[2][0] - m[0][2], m[0][1] - m[1][0]


@inlined
def stiffness_of(m: Matrix) -> Symmetric:
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = m
    return (
        2 * (yy + zz),
        2 * (zz + xx),
        2 * (xx + yy),
        -1 * (yz + zy),
        -1 * (zx + xz),
        -1 * (xy + yx),
    )


@inlined
def _times(b: Symmetric, v: Triple) -> Triple:
    xx, yy, zz, yz, zx, xy = b
    return dot((xx, xy, zx), v), dot((xy, yy, yz), v), dot((zx, yz, zz), v)


@inlined
def _adjugate_and_determinant(b: Symmetric) -> tuple[Symmetric, Vector]:
    xx, yy, zz, yz, zx, xy = b
    adjugate = (
        yy * zz - yz * yz,
        zz * xx - zx * zx,
        xx * yy - xy * xy,
        zx * xy - xx * yz,
        xy * yz - yy * zx,
        yz * zx - zz * xy,
    )
    return adjugate, xx * adjugate[0] + xy * adjugate[5] + zx * adjugate[4]


@inlined
def best_gain(
    stiffness: Symmetric, torque: Triple, ceiling: Vector, rounding: float
) -> tuple[Vector, Vector]:
    """The gain δ, which is at most `ceiling`, and its likely error in units of `rounding`.

    All four roots are real, so Laguerre's method descends to the largest from any point above it.
    """
    adjugate, determinant = _adjugate_and_determinant(stiffness)
    torque_squared = dot(torque, torque)
    c3 = stiffness[0] + stiffness[1] + stiffness[2]
    c2 = adjugate[0] + adjugate[1] + adjugate[2] - torque_squared
    c1 = determinant - c3 * torque_squared + dot(torque, _times(stiffness, torque))
    minus_c0 = dot(torque, _times(adjugate, torque))
    size = 0.25 * c3 + ceiling

    # Where the other terms are positive, the root of the linear part lies just above the gain.
    gain = max(where(min(min(c1, c2), c3) > 0, min(minus_c0 / c1, ceiling), ceiling), 0)
    slope = noise = gain
    for _ in range(MOST_ITERATIONS):
        value = (((gain + c3) * gain + c2) * gain + c1) * gain - minus_c0
        slope = ((4 * gain + 3 * c3) * gain + 2 * c2) * gain + c1
        bend = (6 * gain + 3 * c3) * gain + c2
        noise = size * size * (torque_squared + size * gain)
        steepness = 9 * slope * slope
        discriminant = steepness - 24 * value * bend
        step = 4 * value / (slope + sqrt(max(discriminant, 0)))
        # Real roots keep the discriminant from below zero. Far below it, value and slope are both
        # rounding errors at a double root, and their ratio could be anything.
        is_sound = (value > rounding * noise) & (slope > 0) & (discriminant + steepness > 0)
        step = where(is_sound, step, 0)
        gain = max(gain - step, 0)
        # Convergence is cubic: about step · (step · bend / slope)² remains.
        curved = step * bend
        if not any_lane(step * curved * curved > rounding * ceiling * slope * slope):
            break
    return gain, noise / max(slope, 1e-30)  # 0 / 0 would pass for a small error


@inlined
def best_rotation(covariance: Matrix, size: Vector) -> Matrix:
    """The rotation R that brings sites u closest to sites v, from Σ u vᵀ and ½ Σ (u² + v²)."""
    b, torque = stiffness_of(covariance), torque_of(covariance)
    gain, _ = best_gain(b, torque, size - trace(covariance), FLOAT64_ROUNDING)
    # Just above the eigenvalue, the quaternion is defined even where no rotation is the one best.
    shift = gain + 1e-6 * size + 1e-30
    adjugate, w = _adjugate_and_determinant(
        (b[0] + shift, b[1] + shift, b[2] + shift, b[3], b[4], b[5])
    )
    x, y, z = _times(adjugate, torque)
    s = 2 / (w * w + x * x + y * y + z * z + 1e-290)
    return (
        (1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)),
        (s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)),
        (s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)),
    )
