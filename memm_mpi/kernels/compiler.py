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

from memm_mpi.kernels import lowering
from memm_mpi.kernels.compose import chosen_case
from memm_mpi.kernels.definition import KernelError, helpers_of
from memm_mpi.kernels.jit import require_compiler
from memm_mpi.kernels.signature import Fixed, array_form
from memm_mpi.kernels.writes import word_name, written_words

_FLAGS = {
    "nrt": False,  # No allocation, so the code needs nothing of numba's at run time.
    "error_model": "numpy",
    "fastmath": cpu.FastMathOptions(lowering.FAST_MATH),
    "forceinline": True,
    "no_compile": True,
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}
_SCALARS = {None: types.none, bool: types.int64, int: types.int64, float: types.float64}
_WORD = ir.IntType(64)


def compile_kernel(
    function: Callable[..., Any],
    constants: tuple[int, ...],
    checked: bool,
    name: str,
    target: Any,
) -> tuple[bytes, list[int]]:
    """Machine code that exports `name(frame)`, and the frame's words that it writes through."""
    require_compiler()
    for helper in helpers_of(function):
        _register(helper, checked)
    unused_constants = iter(constants)
    *parameters, result = (
        types.literal(next(unused_constants)) if annotation is Fixed else _numba_type(annotation)
        for annotation in function.__annotations__.values()
    )
    with global_compiler_lock:
        compiled = _translate(function, tuple(parameters), result, checked)
        compiled.library.finalize()

    module = binding.parse_assembly(compiled.library.get_llvm_str())
    module.link_in(binding.parse_assembly(str(_entry_point(compiled, name, checked))))
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != name:
            symbol.linkage = "internal"
    passes = binding.create_pass_builder(target, binding.PipelineTuningOptions(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    for symbol in module.functions:
        if symbol.is_declaration and symbol.name.startswith(("NRT_", "numba_", "Py")):
            raise KernelError(f"{function.__name__} needs {symbol.name} from numba's run time")
    written = written_words(str(module.get_function(name)))
    return bytes(target.emit_object(module)), written


class _LinkedOnly(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, _: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def _translate(
    function: Callable[..., Any], parameters: tuple[Any, ...], result: Any, checked: bool
) -> Any:
    """With a `result` of None, its type is inferred."""
    contexts = registry.cpu_target.typing_context, registry.cpu_target.target_context
    flags, library = compiler.Flags(), _LinkedOnly(contexts[1].codegen(), function.__name__)
    for name, value in (_FLAGS | {"boundscheck": checked}).items():
        setattr(flags, name, value)
    return compiler.compile_extra(*contexts, function, parameters, result, flags, {}, library)


@cache
def _register(helper: Callable[..., Any], checked: bool) -> None:
    def translate(parameters: tuple[Any, ...]) -> Any:
        return _translate(chosen_case(helper, parameters), parameters, None, checked)

    class Typing(templates.AbstractTemplate):  # type: ignore[misc]
        key = helper
        prefer_literal = True

        def generic(self, parameters: tuple[Any, ...], _: Any) -> Any:
            return translate(parameters).signature

    templates.infer_global(helper, types.Function(Typing))

    @lower_builtin(helper, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compiled = translate(signature.args)
        context.add_linking_libs([compiled.library])
        if checked:
            return context.call_internal(builder, compiled.fndesc, signature, arguments)
        return context.call_internal_no_propagate(builder, compiled.fndesc, signature, arguments)[1]


def _numba_type(annotation: Any) -> Any:
    if form := array_form(annotation):
        return types.Array(numba.from_dtype(form[0]), form[1], "C")
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    fields = [_numba_type(field) for field in annotation.__annotations__.values()]
    return types.BaseTuple.from_types(fields, annotation)


def _entry_point(compiled: Any, name: str, checked: bool) -> Any:
    """Unpacks the frame and calls the kernel. `loader` describes checked code's second frame."""
    context, signature = compiled.target_context, compiled.signature
    module = context.create_module(name)
    frames = [_WORD.as_pointer()] * (2 if checked else 1)
    prototype = ir.FunctionType(context.get_value_type(signature.return_type), frames)
    entry = ir.Function(module, prototype, name)
    builder = ir.IRBuilder(entry.append_basic_block())
    words = (builder.load(builder.gep(entry.args[0], [_WORD(n)]), word_name(n)) for n in count())
    limits = (builder.gep(entry.args[1], [_WORD(n)]) for n in count(1, 2)) if checked else None
    arguments = [_unpack(context, builder, kind, words, limits) for kind in signature.args]
    status, result = context.call_internal_no_propagate(
        builder, compiled.fndesc, signature, arguments
    )
    if checked:
        builder.store(builder.zext(status.is_error, _WORD), entry.args[1])
    builder.ret(result)
    return module


def _unpack(
    context: Any, builder: Any, kind: Any, words: Iterator[Any], limits: Iterator[Any] | None
) -> Any:
    """The mirror of `signature.pack`."""
    if isinstance(kind, types.Literal):
        return _WORD(kind.literal_value)
    if isinstance(kind, types.BaseTuple):
        fields = [_unpack(context, builder, field, words, limits) for field in kind]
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
    if limits:  # Every view inherits this field, which is otherwise unused.
        array.parent = builder.bitcast(next(limits), array.parent.type)
    return array._getvalue()
