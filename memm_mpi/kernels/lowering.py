"""The operations of `vector`, as LLVM instructions, through numba's extension API."""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from memm_mpi.kernels import vector
from memm_mpi.kernels.back_ends import chosen

FAST_MATH = {"contract", "nsz", "reassoc"}  # Infinity keeps its meaning.
_FLOAT, _INT, _WORD = ir.FloatType(), ir.IntType(32), ir.IntType(64)
# From the result's type and the operands after the array and the offset. A prefetch touches none.
_ELEMENTS_TOUCHED: dict[Any, Callable[..., int]] = {
    vector.load: lambda result, lanes: result.count,
    vector.store: lambda _, value: value.type.count,
    vector.one_hot: lambda result, group, lanes: math.ceil(result.count / group.constant),
    vector.peek: lambda _: 1,
}


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"float32x{lanes}")


register_model(VectorType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.VectorType(_FLOAT, kind.lanes))
)


def _defines(
    operation: Callable[..., Any], typer: Callable[..., Any], *kinds: Any
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register `emit(builder, result type, *operands)`.

    Arrays arrive as pointers to their data, and literals as constants.
    """

    def register(emit: Callable[..., Any]) -> Callable[..., Any]:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            def operand(kind: Any, value: Any) -> Any:
                if isinstance(kind, types.Array):
                    return context.make_array(kind)(context, builder, value).data
                if isinstance(kind, VectorType):
                    return value
                if isinstance(kind, types.IntegerLiteral):
                    return _WORD(kind.literal_value)
                plain = types.float32 if isinstance(kind, types.Float) else types.int64
                return context.cast(builder, value, kind, plain)

            result = context.get_value_type(signature.return_type)
            operands = list(map(operand, signature.args, arguments))
            if operation in _ELEMENTS_TOUCHED and chosen() == "checked":
                array = context.make_array(signature.args[0])(context, builder, arguments[0])
                size = _ELEMENTS_TOUCHED[operation](result, *operands[2:])
                _check_bounds(context, builder, array, operands[1], size)
            value = emit(builder, result, *operands)
            return context.get_dummy_value() if signature.return_type == types.none else value

        type_callable(operation)(lambda _: typer)
        lower_builtin(operation, *kinds)(lower)
        return emit

    return register


def _check_bounds(context: Any, builder: Any, array: Any, offset: Any, size: int) -> None:
    """In checked code, `parent` points at the addresses that the array's memory lies between."""
    limits = builder.bitcast(array.parent, _WORD.as_pointer())
    low, high = (builder.load(builder.gep(limits, [_WORD(n)])) for n in range(2))
    first = builder.gep(array.data, [offset])
    start, stop = (builder.ptrtoint(at, _WORD) for at in (first, builder.gep(first, [_WORD(size)])))
    outside = builder.or_(
        builder.icmp_signed("<", start, low), builder.icmp_signed(">", stop, high)
    )
    with builder.if_then(outside, likely=False):
        context.call_conv.return_user_exc(builder, IndexError)


def _of(lanes: Any) -> VectorType | None:
    return VectorType(lanes.literal_value) if isinstance(lanes, types.IntegerLiteral) else None


def _like(left: Any, right: Any) -> VectorType | None:
    return left if isinstance(left, VectorType) else None


def _grouped(value: Any, group: Any) -> VectorType | None:
    return value if _of(group) else None


def _shuffle(builder: Any, value: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.VectorType(_INT, len(lanes))(lanes))


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _INT(0))
    return _shuffle(builder, first, [0] * lanes)


def _call(builder: Any, name: str, result: Any, *operands: Any, flags: Any = ()) -> Any:
    prototype = ir.FunctionType(result, [operand.type for operand in operands])
    function = builder.module.globals.get(name) or ir.Function(builder.module, prototype, name)
    return builder.call(function, operands, fastmath=flags)


def _address(builder: Any, data: Any, offset: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), kind.as_pointer())


@_defines(vector.load, lambda array, offset, lanes: _of(lanes), types.Array, types.Any, types.Any)
def _load(builder: Any, result: Any, data: Any, offset: Any, _: Any) -> Any:
    return builder.load(_address(builder, data, offset, result), align=4)


@_defines(vector.store, lambda array, offset, value: types.none, types.Array, types.Any, VectorType)
def _store(builder: Any, _: Any, data: Any, offset: Any, value: Any) -> None:
    builder.store(value, _address(builder, data, offset, value.type), align=4)


@_defines(vector.filled, lambda value, lanes: _of(lanes), types.Float, types.Any)
def _filled(builder: Any, result: Any, value: Any, _: Any) -> Any:
    return _splat(builder, value, result.count)


@_defines(
    vector.one_hot, lambda array, offset, group, lanes: _of(group) and _of(lanes), *[types.Any] * 4
)
def _one_hot(builder: Any, result: Any, data: Any, offset: Any, group: Any, _: Any) -> Any:
    owners, numbers = zip(*(divmod(n, group.constant) for n in range(result.count)), strict=True)
    kind = ir.VectorType(data.type.pointee, owners[-1] + 1)
    hot = builder.load(_address(builder, data, offset, kind), align=1)
    wanted = _shuffle(builder, builder.zext(hot, ir.VectorType(_INT, kind.count)), list(owners))
    return builder.uitofp(builder.icmp_signed("==", wanted.type(numbers), wanted), result)


@_defines(vector.total, lambda value: types.float32, VectorType)
def _total(builder: Any, result: Any, value: Any) -> Any:
    name = f"llvm.vector.reduce.fadd.v{value.type.count}f32"
    return _call(builder, name, result, _FLOAT(-0.0), value, flags=("reassoc",))


@_defines(vector.largest, lambda value: types.float32, VectorType)
def _largest(builder: Any, result: Any, value: Any) -> Any:
    name = f"llvm.vector.reduce.fmax.v{value.type.count}f32"
    return _call(builder, name, result, value, flags=("nnan",))


@_defines(vector.product, lambda value: types.float64, VectorType)
def _product(builder: Any, result: Any, value: Any) -> Any:
    wide = builder.fpext(value, ir.VectorType(result, value.type.count))
    name = f"llvm.vector.reduce.fmul.v{value.type.count}f64"
    return _call(builder, name, result, result(1.0), wide, flags=("reassoc",))


def _of_each(reduce: Callable[..., Any], combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, result: Any, value: Any, group: Any) -> Any:
        if group.constant == result.count:
            return _splat(builder, reduce(builder, _FLOAT, value), result.count)
        for bit in range(group.constant.bit_length() - 1):
            partners = [lane ^ 1 << bit for lane in range(result.count)]
            value = combine(builder, result, value, _shuffle(builder, value, partners))
        return value

    return emit


def _greater(builder: Any, _: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, result, left, right: getattr(builder, instruction)(
        left, _splat(builder, right, result.count)
    )


_defines(vector.maximum, _like, VectorType, VectorType)(_greater)
_defines(vector.total_of_each, _grouped, VectorType, types.Any)(
    _of_each(_total, _arithmetic("fadd"))
)
_defines(vector.largest_of_each, _grouped, VectorType, types.Any)(_of_each(_largest, _greater))
for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _defines(getattr(operator, _name), _like, VectorType, types.Any)(_arithmetic(_instruction))


@_defines(vector.exp, lambda value: value, VectorType)
def _exp(builder: Any, result: Any, value: Any) -> Any:
    """exp(x) = 2^k exp(r), where k = round(x / ln 2) and a Taylor series covers the small r."""

    def times_plus(left: Any, right: Any, addend: Any) -> Any:
        return builder.fadd(builder.fmul(left, right), addend)

    def number(constant: float) -> Any:
        return result([constant] * result.count)

    integers = ir.VectorType(_INT, result.count)
    x = _greater(builder, result, value, number(-60.0))
    # A float's exponent is stored as k + 127. That is positive, so truncation can round it.
    exponent = builder.fptosi(times_plus(x, number(1 / math.log(2)), number(127.5)), integers)
    k = builder.sitofp(builder.sub(exponent, integers([127] * result.count)), result)
    r = times_plus(k, number(-math.log(2)), x)
    series = number(1 / math.factorial(6))
    for power in reversed(range(6)):
        series = times_plus(series, r, number(1 / math.factorial(power)))
    two_to_k = builder.shl(exponent, integers([23] * result.count))
    return builder.fmul(series, builder.bitcast(two_to_k, result))


@_defines(vector.peek, lambda array, offset: types.int64, types.Array, types.Any)
def _peek(builder: Any, result: Any, data: Any, offset: Any) -> Any:
    return builder.zext(builder.load(builder.gep(data, [offset])), result)


@_defines(vector.prefetch, lambda array, offset: types.none, types.Array, types.Any)
def _prefetch(builder: Any, _: Any, data: Any, offset: Any) -> None:
    read, keep_close, is_data = _INT(0), _INT(3), _INT(1)
    address = _address(builder, data, offset, ir.IntType(8))
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, keep_close, is_data)
