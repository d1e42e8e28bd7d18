"""Launches the Rust kernels that `cargo warplift export` wrote beside this file.

A slice takes any array with a `__cuda_array_interface__`, as CuPy's, PyTorch's and Numba's have:

    kernels = Kernels()
    kernels.launch("scale", x, 2.0, out, grid=4, block=256, stream=0)
"""

import ctypes
import json
import math
import re
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

_VERSION = 1
_SLICES = ("input", "shared", "output")
# For each class and size, the letters of NumPy and of `struct`.
_SCALARS = {
    "bool": ("b", {1: "?"}),
    "int": ("i", {1: "b", 2: "h", 4: "i", 8: "q"}),
    "uint": ("u", {1: "B", 2: "H", 4: "I", 8: "Q"}),
    "float": ("f", {4: "f", 8: "d"}),
    "pointer": ("u", {8: "Q"}),
}
_STACK_SIZE = 0
_MAX_DYNAMIC_SHARED_SIZE = 8
_COOPERATIVE = 2


class DriverError(RuntimeError):
    """The CUDA driver refused a call."""


class _Attribute(ctypes.Structure):
    _fields_ = (("id", ctypes.c_uint64), ("value", ctypes.c_uint64 * 8))


class _Config(ctypes.Structure):
    _fields_ = (
        ("grid", ctypes.c_uint * 3),
        ("block", ctypes.c_uint * 3),
        ("shared", ctypes.c_uint),
        ("stream", ctypes.c_void_p),
        ("attributes", ctypes.POINTER(_Attribute)),
        ("count", ctypes.c_uint),
    )


class _Slice(NamedTuple):
    name: str
    role: str
    start: int
    end: int


class Kernels:
    """The kernels, loaded into the current CUDA context. Making any array on the GPU starts one."""

    def __init__(self) -> None:
        path = Path(__file__).with_suffix(".json")
        description = json.loads(path.read_text(encoding="utf-8"))
        if description["version"] != _VERSION:
            raise ValueError(f"{path} is not from the export that wrote this loader")
        self._kernels = {it[key]: it for it in description["kernels"] for key in ("path", "name")}
        self._driver = ctypes.CDLL("libcuda.so.1")
        self._module, context = ctypes.c_void_p(), ctypes.c_void_p()
        self._call("cuInit", 0)
        self._call("cuCtxGetCurrent", ctypes.byref(context))
        if not context:
            raise DriverError("no CUDA context is current: make an array on the GPU first")
        # The driver refuses the modules that are for newer GPUs.
        modules = [it for it in description["modules"] if it["file"].endswith(".ptx")]
        for module in reversed(modules):
            ptx = path.with_name(module["file"]).read_bytes()
            try:
                self._call("cuModuleLoadDataEx", ctypes.byref(self._module), ptx, 0, None, None)
            except DriverError:
                if module is modules[0]:
                    raise
            else:
                self._loaded = module
                break

    def launch(
        self,
        kernel: str,
        *arguments: Any,
        grid: int | Sequence[int],
        block: int | Sequence[int],
        stream: int,
        shared: int = 0,
    ) -> None:
        """Queues a kernel, by its name or its Rust path, with one argument for each Rust parameter.

        A slice with rows takes `(array, width)`, a pointer an array or an address, and a struct any
        object with its bytes. `stream` is the handle of the stream that the arrays are used on.
        """
        if kernel not in self._kernels:
            raise KeyError(f"there is no kernel `{kernel}`, only {', '.join(self._kernels)}")
        described, function = self._kernels[kernel], ctypes.c_void_p()
        if described["name"] not in self._loaded["kernels"]:
            raise DriverError(
                f"`{kernel}` needs a newer GPU or driver than {self._loaded['arch']}'s"
            )
        values = [_buffer(it) for it in _marshal(kernel, described["params"], arguments)]
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        name = described["name"].encode()
        self._call("cuModuleGetFunction", ctypes.byref(function), self._module, name)

        if described["stack_bytes"]:
            stack = ctypes.c_size_t()
            self._call("cuCtxGetLimit", ctypes.byref(stack), _STACK_SIZE)
            if stack.value < described["stack_bytes"]:
                self._call("cuCtxSetLimit", _STACK_SIZE, ctypes.c_size_t(described["stack_bytes"]))
        if _whole(shared, 31):
            most = ctypes.c_int()
            self._call("cuFuncGetAttribute", ctypes.byref(most), _MAX_DYNAMIC_SHARED_SIZE, function)
            if most.value < shared:
                self._call("cuFuncSetAttribute", function, _MAX_DYNAMIC_SHARED_SIZE, shared)
        together = ctypes.pointer(_Attribute(_COOPERATIVE, (1,)))
        config = _Config(
            _shape(grid),
            _shape(block),
            shared,
            _whole(stream, 64),
            together,
            described["cooperative"],
        )
        self._call("cuLaunchKernelEx", ctypes.byref(config), function, pointers, None)

    def _call(self, name: str, *arguments: Any) -> None:
        if code := getattr(self._driver, name)(*arguments):
            text = ctypes.c_char_p()
            self._driver.cuGetErrorString(code, ctypes.byref(text))
            raise DriverError(f"{name}: {(text.value or b'').decode()} (error {code})")


def _buffer(value: bytes) -> ctypes.Array[ctypes.c_char]:
    return ctypes.create_string_buffer(value, len(value))


def _whole(number: int, bits: int) -> int:
    """The number, which ctypes would otherwise cut to size without a word."""
    if not 0 <= number < 1 << bits:
        raise ValueError(f"{number} is out of range")
    return number


def _shape(sizes: int | Sequence[int]) -> tuple[int, ...]:
    given = tuple(sizes) if isinstance(sizes, Sequence) else (sizes,)
    if not 1 <= len(given) <= 3:
        raise ValueError(f"a grid or a block has one to three sizes, and this is {given}")
    return tuple(_whole(size, 32) for size in (*given, 1, 1)[:3])


def _marshal(kernel: str, params: list[dict[str, Any]], arguments: Sequence[Any]) -> list[bytes]:
    """The bytes of each parameter in the PTX."""
    firsts = [it for it in params if it["role"] not in ("length", "width")]
    if len(arguments) != len(firsts):
        names = ", ".join(it["name"] for it in firsts)
        raise TypeError(f"`{kernel}` takes ({names}), and was given {len(arguments)} arguments")
    with_rows = [it["name"] for it in params if it["role"] == "width"]
    values: list[bytes] = []
    slices: list[_Slice] = []
    for param, argument in zip(firsts, arguments, strict=True):
        name, role, kind = param["name"], param["role"], param["type"]
        try:
            if role not in _SLICES:
                values.append(_value(kind, argument))
                continue
            if name in with_rows and not (isinstance(argument, tuple) and len(argument) == 2):
                raise TypeError("it takes `(array, width)`")
            array, *width = argument if name in with_rows else (argument,)
            start, length = _array(kind, array, writes=role != "input")
            values += [struct.pack("Q", start), struct.pack("Q", length)]
            values += [struct.pack("I", it) for it in width]
            slices.append(_Slice(name, role, start, start + length * kind["size"]))
        except (TypeError, OverflowError, struct.error) as error:
            raise TypeError(f"`{name}` of `{kernel}`, of `{kind['rust']}`: {error}") from None
    for index, a in enumerate(slices):
        for b in slices[:index]:
            if max(a.start, b.start) < min(a.end, b.end) and (
                a.role != b.role or a.role == "output"
            ):
                raise ValueError(
                    f"`{b.name}` and `{a.name}` of `{kernel}` overlap, and one is written"
                )
    return values


def _value(kind: dict[str, Any], argument: Any) -> bytes:
    if kind["class"] == "pointer" and hasattr(argument, "__cuda_array_interface__"):
        argument = argument.__cuda_array_interface__["data"][0]
    if kind["rust"] == "char":
        argument = ord(argument)
    if kind["class"] in _SCALARS:
        return struct.pack("<" + _SCALARS[kind["class"]][1][kind["size"]], argument)
    value = memoryview(argument).tobytes()
    if len(value) != kind["size"]:
        raise TypeError(f"it takes {kind['size']} bytes, and was given {len(value)}")
    return value


def _dtypes(element: dict[str, Any]) -> list[str]:
    """The kinds of array that can hold an element, or none if any can, as for a struct."""
    if element["class"] in _SCALARS:
        return [f"{_SCALARS[element['class']][0]}{element['size']}"]
    # An array of numbers, an atomic or a narrow float is made of numbers too.
    name = re.sub(r"^\[+|; \d+\]", "", element["rust"])
    if name == "half::bfloat::bf16":
        return ["V2", "u2", "i2"]
    holders = r"(?:core::sync::atomic::|warplift_device::atomic::)\w*Atomic<?|half::binary16::"
    number = re.fullmatch(rf"(?:{holders})?([iufIUF])(\d+|size)>?", name)
    if number is None:
        return []
    return [f"{number[1].lower()}{8 if number[2] == 'size' else int(number[2]) // 8}"]


def _array(element: dict[str, Any], array: Any, *, writes: bool) -> tuple[int, int]:
    """The address of an array's first element, and how many of Rust's elements it holds."""
    interface = getattr(array, "__cuda_array_interface__", None)
    if interface is None:
        raise TypeError(f"it takes an array on the GPU, and was given a `{type(array).__name__}`")
    (start, read_only), shape, dtype = interface["data"], interface["shape"], interface["typestr"]
    size, step = element["size"], int(dtype[2:])
    wanted = _dtypes(element)
    if dtype[0] == ">" or (wanted and dtype[1:] not in wanted):
        raise TypeError(f"the array holds `{dtype}`")
    if writes and read_only:
        raise TypeError("the array is read-only")
    total = math.prod(shape) * step
    if total == 0 or size == 0:
        # Even an empty slice is never null.
        return element["align"], 0
    for length, stride in zip(shape[::-1], (interface.get("strides") or ())[::-1], strict=False):
        if length != 1 and stride != step:
            raise TypeError("the array is not contiguous in row-major order")
        step *= length
    if total % size or start % element["align"]:
        raise TypeError(
            f"the array is not whole elements of {size} bytes, aligned to {element['align']}"
        )
    return start, total // size
