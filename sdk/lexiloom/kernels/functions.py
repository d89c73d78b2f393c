"""Mathematical functions of whole vectors."""

import math

from lexiloom.kernels.jit import helper
from lexiloom.kernels.simd import Vector, power_of_two, truncate

_LOG2_E = math.log2(math.e)


@helper
def exp_of_negative(x: Vector) -> Vector:
    """exp(x) for x <= 0, within 1e-5, as 2^whole * 2^fraction. Clamping at -20 avoids slow denormals."""
    power = max(x, -20) * _LOG2_E
    whole = truncate(power)
    f = power - whole
    return power_of_two(whole) * ((((f * 0.0068183 + 0.0531956) * f + 0.2394387) * f + 0.6930601) * f + 1)
