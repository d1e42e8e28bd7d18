def leaky_relu(array: object, slope: float) -> None:
    """Multiplies each negative element of a contiguous float32 array by `slope`, in place."""
