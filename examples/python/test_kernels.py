"""Runs the extension on each kind of array. Usage: python -m unittest -v"""

import ctypes
import importlib
import importlib.util
import os
import sys
import unittest
from ctypes import byref, c_char_p, c_int32, c_size_t, c_uint64, c_void_p, py_object
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rust_kernels import leaky_relu, silu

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


def python_api(name: str, *types: Any) -> Any:
    return ctypes.PYFUNCTYPE(*types)((name, ctypes.pythonapi))


capsule_pointer = python_api("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
rename_capsule = python_api("PyCapsule_SetName", c_int32, py_object, c_char_p)
new_capsule = python_api("PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)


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
        return self.capsule()

    def capsule(self) -> object:
        # NumPy describes the host's copy, and we change the address and the device in that.
        capsule = self.host.__dlpack__(max_version=(1, 0))
        tensor = capsule_pointer(capsule, b"dltensor_versioned") + 32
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


def export(array: GpuArray, out: int) -> int:
    capsule = array.capsule()
    c_void_p.from_address(out).value = capsule_pointer(capsule, b"dltensor_versioned")
    return int(rename_capsule(capsule, USED))


def name_stream(_kind: int, _ordinal: int, out: int) -> int:
    c_void_p.from_address(out).value = StreamedArray.current.value
    return 0


USED, EXCHANGE = b"used_dltensor_versioned", b"dlpack_exchange_api"
EXPORT = ctypes.PYFUNCTYPE(c_int32, py_object, c_void_p)(export)
NAME_STREAM = ctypes.PYFUNCTYPE(c_int32, c_int32, c_int32, c_void_p)(name_stream)
# A `DLPackExchangeAPI` of version 1.3, with only the two functions that a consumer needs.
TABLE = (c_void_p * 7)(1 | 3 << 32)
TABLE[3], TABLE[6] = (ctypes.cast(function, c_void_p) for function in (EXPORT, NAME_STREAM))


class StreamedArray(GpuArray):
    """As in PyTorch, its library names a current stream through DLPack's C exchange API."""

    current = c_void_p()
    __dlpack_c_exchange_api__ = new_capsule(TABLE, EXCHANGE, None)

    def __dlpack__(self, *, stream: int, max_version: tuple[int, int]) -> object:
        raise AssertionError("the extension did not take the library's stream")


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
            (sample().astype(np.float64), "of f32"),
            (sample().astype(np.int32), "of f32"),
            (sample()[:, ::2], "contiguous"),
            (sample()[::-1], "contiguous"),
            (frozen, "writable"),
            (np.frombuffer(bytearray(9), np.float32, offset=1), "aligned"),
            ([1.0], "DLPack"),
        ):
            with self.assertRaisesRegex((TypeError, ValueError), why):
                leaky_relu(array, 0.25)

    def test_inputs_may_be_read_only_and_outputs_may_not_overlap_them(self) -> None:
        x, y = sample(), sample()
        for target, why in ((y[1:], "overlap"), (sample(), "570")):
            with self.assertRaisesRegex((ValueError, RuntimeError), why):
                silu(y[:-1], target)
            np.testing.assert_array_equal(target[-1], x[-1])
        x.flags.writeable = False
        silu(x, y)
        np.testing.assert_allclose(y, x / (1 + np.exp(-x)), rtol=1e-5)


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

    @unittest.skipIf(SIMULATED, "it needs the CUDA driver")
    def test_launches_on_the_librarys_stream(self) -> None:
        for _ in range(2):
            array = StreamedArray(0)
            StreamedArray.current = array.stream
            leaky_relu(array, 0.25)
            np.testing.assert_array_equal(array.download(), expected())
        # Another library's stream is not ordered after that one, so the call has to wait.
        x, y = array.download(), GpuArray(0)
        silu(array, y)
        np.testing.assert_allclose(y.download(), x / (1 + np.exp(-x)), rtol=1e-5)
        with self.assertRaisesRegex(ValueError, "must be on GPU 0, and is on the host"):
            silu(array, sample())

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
