"""How kernels that only other kernels call are compiled. This is all that reaches into Numba's pipeline."""

from types import SimpleNamespace
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


class _Part(JITCodeLibrary):
    """A kernel left as LLVM code, to be optimised and assembled once, within its entry.

    Numba would do both for every kernel, each time with all that it calls.
    """

    codegen = SimpleNamespace(set_env=lambda name, environment: None)  # it has no address to be given one

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _BorrowingLower(Lower):
    """A kernel that returns no array cannot outlive its caller's hold on one, and so need not count references."""

    def extract_function_arguments(self) -> Any:
        values = super().extract_function_arguments()
        if not _holds_arrays(self.fndesc.restype):
            pairs = zip(self.fndesc.argtypes, values, strict=True)
            self.fnargs = values = [uncounted(self.context, self.builder, *pair) for pair in pairs]
        return values


@register_pass(mutates_CFG=True, analysis_only=False)
class _BorrowingLowering(NativeLowering):
    _name = "borrowing_lowering"
    lowering_class = _BorrowingLower


class PartCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Part(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)

    def define_pipelines(self) -> Any:
        pipelines = super().define_pipelines()
        for pipeline in pipelines:
            pipeline.passes = [(_BorrowingLowering if step is NativeLowering else step, name) for step, name in pipeline.passes]
            pipeline.finalize()
        return pipelines


def _holds_arrays(kind: Any) -> bool:
    return any(map(_holds_arrays, kind)) if isinstance(kind, types.BaseTuple) else isinstance(kind, types.Array | types.Record)


def uncounted(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """The value, with its arrays exempt from reference counting."""
    if isinstance(kind, types.BaseTuple):
        parts = [uncounted(context, builder, part, builder.extract_value(value, i)) for i, part in enumerate(kind)]
        return context.make_tuple(builder, kind, parts)
    if not isinstance(kind, types.Array):
        return value
    array = context.make_array(kind)(context, builder, value)
    array.meminfo = array.meminfo.type(None)
    return array._getvalue()
