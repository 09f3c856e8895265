"""Rows of WIDTH numbers that a kernel keeps in vector registers, and works on all at once.

Numba vectorises only long, plain loops. Here a row is one LLVM vector, which any processor's compiler splits
into the registers that it has. Rows take Python's operators, with each other or with a number. Outside
kernels they are NumPy arrays.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from .compiled import Index

WIDTH = 16

Lanes = Any

_I32 = ir.IntType(32)


def load(table: np.ndarray, row: Index) -> Lanes:
    """A row of a C-ordered table that is WIDTH wide."""
    return table[row].copy()


def store(table: np.ndarray, row: Index, lanes: Lanes) -> None:
    """Write a row, or one number to all of it."""
    table[row] = lanes


def where(mask: Lanes, chosen: Lanes, other: Lanes) -> Lanes:
    return np.where(mask, chosen, other)


def least(lanes: Lanes) -> float:
    """Of floats, none of which is NaN."""
    return lanes.min()


def bits(mask: Lanes) -> int:
    """A number whose bit `i` is set if lane `i` is true."""
    return int(mask @ (1 << np.arange(WIDTH)))


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), WIDTH))


def _spread(context: Any, builder: Any, value: Any, kind: Any, dtype: Any) -> Any:
    """A row as it is, or a number in every lane."""
    if isinstance(kind, _LanesType):
        return value
    empty = ir.Constant(context.get_value_type(_LanesType(dtype)), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, dtype), _I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_I32, WIDTH), None))


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """Of a table's row, the two being a call's first arguments."""
    table = context.make_array(kinds[0])(context, builder, values[0])
    begin = builder.mul(context.cast(builder, values[1], kinds[1], types.intp), ir.IntType(64)(WIDTH))
    row_type = context.get_value_type(_LanesType(kinds[0].dtype))
    return builder.bitcast(builder.gep(table.data, [begin]), row_type.as_pointer())


def _dtype(*kinds: Any) -> Any:
    """Of the first row among some arguments, or else of the first of them."""
    return next((kind.dtype for kind in kinds if isinstance(kind, _LanesType)), types.unliteral(kinds[0]))


def _in_kernels(function: Any, result: Callable[..., Any], *patterns: tuple[Any, ...]) -> Callable[..., Any]:
    """Declare a function's result type, and decorate the code that is generated for it."""
    type_callable(function)(lambda context: result)

    def register(generate: Callable[..., Any]) -> None:
        for pattern in patterns:
            lower_builtin(function, *pattern)(generate)

    return register


@_in_kernels(load, lambda table, row: _LanesType(table.dtype), (types.Array, types.Integer))
def _load(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, call.args, values), align=1)


@_in_kernels(store, lambda table, row, lanes: types.none, (types.Array, types.Integer, types.Any))
def _store(context: Any, builder: Any, call: Any, values: Any) -> Any:
    lanes = _spread(context, builder, values[2], call.args[2], call.args[0].dtype)
    builder.store(lanes, _address(context, builder, call.args, values), align=1)
    return context.get_dummy_value()


@_in_kernels(where, lambda mask, a, b: _LanesType(_dtype(a, b)), (_LanesType, types.Any, types.Any))
def _where(context: Any, builder: Any, call: Any, values: Any) -> Any:
    both = (_spread(context, builder, values[i], call.args[i], call.return_type.dtype) for i in (1, 2))
    return builder.select(values[0], *both)


@_in_kernels(least, lambda lanes: lanes.dtype, (_LanesType,))
def _least(context: Any, builder: Any, call: Any, values: Any) -> Any:
    lanes, half = values[0], WIDTH // 2
    while half:
        picks = (ir.VectorType(_I32, half)(list(range(begin, begin + half))) for begin in (0, half))
        low, high = (builder.shuffle_vector(lanes, lanes, pick) for pick in picks)
        lanes, half = builder.select(builder.fcmp_ordered("<", low, high), low, high), half // 2
    return builder.extract_element(lanes, _I32(0))


@_in_kernels(bits, lambda mask: types.int64, (_LanesType,))
def _bits(context: Any, builder: Any, call: Any, values: Any) -> Any:
    return builder.zext(builder.bitcast(values[0], ir.IntType(WIDTH)), ir.IntType(64))


def _define(symbol: Any, instruction: str, *comparison: str) -> None:
    """An operator with a row on its left."""

    def result(a: Any, b: Any) -> Any:
        return (_LanesType(types.boolean) if comparison else a) if isinstance(a, _LanesType) else None

    @_in_kernels(symbol, result, (_LanesType, _LanesType), (_LanesType, types.Number))
    def _(context: Any, builder: Any, call: Any, values: Any) -> Any:
        right = _spread(context, builder, values[1], call.args[1], call.args[0].dtype)
        return getattr(builder, instruction)(*comparison, values[0], right)


# Arithmetic and comparisons are for floats; the others for unsigned integers and for masks.
_define(operator.add, "fadd")
_define(operator.mul, "fmul")
_define(operator.lt, "fcmp_ordered", "<")
_define(operator.ge, "fcmp_ordered", ">=")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.lshift, "shl")
_define(operator.rshift, "lshr")


def new_table(rows: int, dtype: Any) -> np.ndarray:
    """Rows that are not yet written, and that begin on the processor's cache lines."""
    size = rows * WIDTH * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(rows, WIDTH)
