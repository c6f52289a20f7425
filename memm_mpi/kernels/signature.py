"""How a kernel's arguments travel: as a frame of 64-bit words, laid out by their annotations.

An array is its address and then its shape, a named tuple is its fields in order, and a `Fixed`
integer is not in the frame at all, because it is compiled in.
"""

import struct
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeAlias, get_args, get_origin

import numpy as np

Fixed: TypeAlias = Annotated[int, "a constant: the kernel is compiled anew for each value"]
# From a frame, and the arguments that were packed into it, to a call that is ready to be made.
Binder: TypeAlias = Callable[[list[int], tuple[Any, ...]], Callable[[], Any]]


def parameters_of(function: Callable[..., Any]) -> list[Any]:
    return [kind for name, kind in function.__annotations__.items() if name != "return"]


@cache
def array_form(annotation: Any) -> tuple[np.dtype[Any], int] | None:
    """The element type and number of dimensions, if `annotation` is an array type."""
    if get_origin(annotation) is not np.ndarray:
        return None
    shape, dtype = get_args(annotation)
    return np.dtype(get_args(dtype)[0]), len(get_args(shape)) or 1


def pack(annotation: Any, value: Any, frame: list[int], read_only: list[int]) -> None:
    """Add `value` to the frame, and to `read_only` the places of its read-only arrays."""
    if annotation is int or annotation is bool:
        frame.append(int(value))
    elif annotation is float:
        frame.extend(struct.unpack("q", struct.pack("d", value)))
    elif form := array_form(annotation):
        flags = value.flags
        if (value.dtype, value.ndim) != form or not flags.c_contiguous:
            raise TypeError(f"expected a contiguous {form}, got {value.dtype} {value.strides}")
        if not flags.writeable:
            read_only.append(len(frame))
        frame += (value.ctypes.data, *value.shape)
    elif annotation is not Fixed:
        for field, item in zip(annotation.__annotations__.values(), value, strict=True):
            pack(field, item, frame, read_only)


def describe(annotation: Any) -> str:
    """Text that changes whenever the layout does."""
    if hasattr(annotation, "_fields"):
        return str({name: describe(field) for name, field in annotation.__annotations__.items()})
    return str(annotation)
