"""From a Python function to an object file, through numba. Imported only on a cache miss.

numba only translates to LLVM's language here. Left to itself it would also optimise and assemble
every helper, and again inside each caller, which takes twice as long as doing so once at the end.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import count
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import codegen, compiler, cpu, registry
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typing import templates
from numba.extending import lower_builtin
from numba.np.arrayobj import populate_array

from memm_mpi.errors import MemmError
from memm_mpi.kernels import lowering  # noqa: F401 (teaches numba the vector operations)
from memm_mpi.kernels.signature import Fixed, array_form

_FLAGS = {
    "nrt": False,  # No allocation, so the code needs nothing of numba's at run time.
    "error_model": "numpy",
    "fastmath": cpu.FastMathOptions({"contract", "nsz", "reassoc"}),  # Infinity keeps its meaning.
    "forceinline": True,
    "no_compile": True,
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}
_SCALARS = {None: types.none, bool: types.int64, int: types.int64, float: types.float64}
_WORD = ir.IntType(64)


def compile_kernel(
    function: Callable[..., Any],
    helpers: list[Callable[..., Any]],
    constants: tuple[int, ...],
    name: str,
    target: Any,
) -> bytes:
    """Machine code that exports `name(frame)`: it unpacks the frame and runs `function`."""
    if numba.config.DISABLE_JIT:
        raise MemmError(
            "kernels cannot be compiled while NUMBA_DISABLE_JIT is set: unset it for one run"
        )
    for helper in helpers:
        _register(helper)
    unused_constants = iter(constants)
    *parameters, result = (
        types.literal(next(unused_constants)) if annotation is Fixed else _numba_type(annotation)
        for annotation in function.__annotations__.values()
    )
    with global_compiler_lock:
        compiled = _translate(function, tuple(parameters), result)
        compiled.library.finalize()

    module = binding.parse_assembly(compiled.library.get_llvm_str())
    module.link_in(binding.parse_assembly(str(_entry_point(compiled, name))))
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != name:
            symbol.linkage = "internal"
    passes = binding.create_pass_builder(target, binding.PipelineTuningOptions(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    for symbol in module.functions:
        if symbol.is_declaration and symbol.name.startswith(("NRT_", "numba_", "Py")):
            raise TypeError(f"{function.__name__} needs {symbol.name} from numba's run time")
    return bytes(target.emit_object(module))


class _LinkedOnly(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, _: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def _translate(function: Callable[..., Any], parameters: tuple[Any, ...], result: Any) -> Any:
    """With a `result` of None, its type is inferred."""
    contexts = registry.cpu_target.typing_context, registry.cpu_target.target_context
    flags, library = compiler.Flags(), _LinkedOnly(contexts[1].codegen(), function.__name__)
    for name, value in _FLAGS.items():
        setattr(flags, name, value)
    return compiler.compile_extra(*contexts, function, parameters, result, flags, {}, library)


@cache
def _register(helper: Callable[..., Any]) -> None:
    class Typing(templates.AbstractTemplate):  # type: ignore[misc]
        key = helper
        prefer_literal = True

        def generic(self, parameters: tuple[Any, ...], _: Any) -> Any:
            return _translate(helper, parameters, None).signature

    templates.infer_global(helper, types.Function(Typing))

    @lower_builtin(helper, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compiled = _translate(helper, signature.args, None)
        context.add_linking_libs([compiled.library])
        return context.call_internal_no_propagate(builder, compiled.fndesc, signature, arguments)[1]


def _numba_type(annotation: Any) -> Any:
    if form := array_form(annotation):
        return types.Array(numba.from_dtype(form[0]), form[1], "C")
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    fields = [_numba_type(field) for field in annotation.__annotations__.values()]
    return types.BaseTuple.from_types(fields, annotation)


def _entry_point(compiled: Any, name: str) -> Any:
    context, signature = compiled.target_context, compiled.signature
    module = context.create_module(name)
    prototype = ir.FunctionType(context.get_value_type(signature.return_type), [_WORD.as_pointer()])
    entry = ir.Function(module, prototype, name)
    builder = ir.IRBuilder(entry.append_basic_block())
    words = (builder.load(builder.gep(entry.args[0], [_WORD(index)])) for index in count())
    arguments = [_unpack(context, builder, kind, words) for kind in signature.args]
    _, result = context.call_internal_no_propagate(builder, compiled.fndesc, signature, arguments)
    builder.ret(result)
    return module


def _unpack(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    """The mirror of `signature.pack`."""
    if isinstance(kind, types.Literal):
        return _WORD(kind.literal_value)
    if isinstance(kind, types.BaseTuple):
        fields = [_unpack(context, builder, field, words) for field in kind]
        return context.make_tuple(builder, kind, fields)
    if not isinstance(kind, types.Array):
        return builder.bitcast(next(words), context.get_value_type(kind))
    array = context.make_array(kind)(context, builder)
    data = builder.inttoptr(next(words), array.data.type)
    shape = [next(words) for _ in range(kind.ndim)]
    strides = [_WORD(kind.dtype.bitwidth // 8)]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    populate_array(array, data, shape, strides, strides[-1], meminfo=None)
    return array._getvalue()
