def leaky_relu(array: object, slope: float) -> None:
    """Multiplies each negative element of a contiguous float32 array by `slope`, in place."""

def silu(x: object, y: object) -> None:
    """Sets `y` to `x * sigmoid(x)`."""

def silu_backward(x: object, dy: object, dx: object) -> None:
    """Sets `dx` to the gradient at `x`, given the gradient `dy` at `silu(x)`."""
