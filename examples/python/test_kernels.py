"""Runs the extension on each kind of array. Usage: python -m unittest -v"""

import ctypes
import importlib
import importlib.util
import os
import sys
import unittest
from ctypes import byref, c_int32, c_size_t, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rust_kernels import leaky_relu

SIMULATED = os.environ.get("WARPLIFT_DEVICE") == "sim"


def sample() -> NDArray[np.float32]:
    return np.linspace(-4, 4, 600, dtype=np.float32).reshape(20, 30)


def expected() -> NDArray[np.float32]:
    return np.where(sample() < 0, sample() * np.float32(0.25), sample())


def cuda(name: str, *args: object) -> None:
    try:
        driver = ctypes.CDLL("libcuda.so")
    except OSError:
        raise unittest.SkipTest("there is no libcuda.so") from None
    code = getattr(driver, name)(*args)
    assert code == 0, f"{name} gave {code}"


class GpuArray:
    """The least that a GPU library offers: an array whose upload is still queued on its stream."""

    def __init__(self, ordinal: int) -> None:
        self.ordinal, self.host = ordinal, sample()
        self.context, self.stream, self.address = c_void_p(), c_void_p(), c_uint64()
        self.size = c_size_t(self.host.nbytes)
        cuda("cuInit", 0)
        cuda("cuDevicePrimaryCtxRetain", byref(self.context), ordinal)
        cuda("cuCtxSetCurrent", self.context)
        cuda("cuStreamCreate", byref(self.stream), 1)
        cuda("cuMemAlloc_v2", byref(self.address), self.size)
        source = c_void_p(self.host.ctypes.data)
        cuda("cuMemcpyHtoDAsync_v2", self.address, source, self.size, self.stream)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (2, self.ordinal)

    def __dlpack__(self, *, stream: int, max_version: tuple[int, int]) -> object:
        event = c_void_p()
        cuda("cuCtxSetCurrent", self.context)
        cuda("cuEventCreate", byref(event), 2)
        cuda("cuEventRecord", event, self.stream)
        cuda("cuStreamWaitEvent", c_void_p(stream), event, 0)
        # NumPy describes the host's copy, and we change the address and the device in that.
        capsule = self.host.__dlpack__(max_version=max_version)
        prototype = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)
        get_pointer = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))
        tensor = get_pointer(capsule, b"dltensor_versioned") + 32
        c_uint64.from_address(tensor).value = self.address.value
        (c_int32 * 2).from_address(tensor + 8)[:] = list(self.__dlpack_device__())
        return capsule

    def download(self) -> NDArray[np.float32]:
        out = np.zeros_like(self.host)
        cuda("cuCtxSetCurrent", self.context)
        target = c_void_p(out.ctypes.data)
        cuda("cuMemcpyDtoHAsync_v2", target, self.address, self.size, self.stream)
        cuda("cuStreamSynchronize", self.stream)
        return out


class Host(unittest.TestCase):
    def test_numpy_array_changes_in_place(self) -> None:
        array = sample()
        references = sys.getrefcount(array)
        leaky_relu(array, 0.25)
        np.testing.assert_array_equal(array, expected())
        self.assertEqual(sys.getrefcount(array), references)

    def test_rows_scalars_and_empty_arrays(self) -> None:
        array, scalar = sample(), np.array(-8, dtype=np.float32)
        for part in (array[2:4], array[:0, ::2], scalar):
            leaky_relu(part, 0.25)
        np.testing.assert_array_equal(array[2:4], expected()[2:4])
        np.testing.assert_array_equal(array[4:], sample()[4:])
        self.assertEqual(scalar, -2)

    def test_bad_arrays_are_refused(self) -> None:
        frozen = sample()
        frozen.flags.writeable = False
        for array, why in (
            (sample().astype(np.float64), "float32"),
            (sample().astype(np.int32), "float32"),
            (sample()[:, ::2], "contiguous"),
            (sample()[::-1], "contiguous"),
            (frozen, "writable"),
            ([1.0], "DLPack"),
        ):
            with self.assertRaisesRegex((TypeError, ValueError), why):
                leaky_relu(array, 0.25)


class Gpu(unittest.TestCase):
    def library(self, name: str) -> Any:
        if SIMULATED or importlib.util.find_spec(name) is None:
            self.skipTest(f"it needs {name} and a GPU")
        return importlib.import_module(name)

    def test_waits_for_the_owner_and_frees_nothing(self) -> None:
        if SIMULATED:
            self.skipTest("it needs the CUDA driver")
        count = c_int32()
        cuda("cuInit", 0)
        cuda("cuDeviceGetCount", byref(count))
        for ordinal in range(count.value):
            array = GpuArray(ordinal)
            leaky_relu(array, 0.25)
            np.testing.assert_array_equal(array.download(), expected())

    def test_cupy(self) -> None:
        array = self.library("cupy").asarray(sample())
        leaky_relu(array, 0.25)
        np.testing.assert_array_equal(array.get(), expected())

    def test_pytorch(self) -> None:
        tensor = self.library("torch").from_numpy(sample()).cuda()
        leaky_relu(tensor, 0.25)
        np.testing.assert_array_equal(tensor.cpu().numpy(), expected())

    @unittest.skipUnless(SIMULATED, "it needs WARPLIFT_DEVICE=sim")
    def test_refused_without_the_driver(self) -> None:
        class Elsewhere:
            def __dlpack_device__(self) -> tuple[int, int]:
                return (2, 0)

        with self.assertRaisesRegex(ValueError, "kernels run on `Simulator`"):
            leaky_relu(Elsewhere(), 0.25)
