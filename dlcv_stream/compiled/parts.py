"""How entries and kernels are compiled. Only this and `linking.py` reach into Numba's pipeline."""

import functools
from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.datamodel import default_manager
from numba.core.lowering import Lower
from numba.core.runtime.context import NRTContext
from numba.core.typed_passes import NativeLowering

from .linking import Part, Whole


class _Counts(NRTContext):
    def get_meminfos(self, builder: Any, kind: Any, value: Any) -> list[Any]:
        """Numba takes every array apart to find them, and that is a quarter of all the code that it writes."""
        if _is_plain(kind):
            return []
        if isinstance(kind, types.Array):
            return [(kind, builder.extract_value(value, 0))]
        if not isinstance(kind, types.BaseTuple):
            return super().get_meminfos(builder, kind, value)
        parts = [(part, builder.extract_value(value, i)) for i, part in enumerate(kind) if not _is_plain(part)]
        return [found for part in parts for found in self.get_meminfos(builder, *part)]


class _BorrowingLower(Lower):
    """The caller holds every argument for the length of the call, so only those that may be returned need counting.

    Counting the rest would take a third of a small link's time.
    """

    def init(self) -> None:
        super().init()
        self.context: Any = self.context.subtarget(nrt=_Counts(self.context, True))

    def extract_function_arguments(self) -> Any:
        values, function = super().extract_function_arguments(), self.func_ir.func_id.func
        returned = _returned_arguments(self.func_ir, self.fndesc.typemap)
        _RETURNED.setdefault(function, set()).update(returned)
        self.fnargs = [
            value if index in returned else uncounted(self.context, self.builder, kind, value)
            for index, (kind, value) in enumerate(zip(self.fndesc.argtypes, values, strict=True))
        ]
        return self.fnargs


_RETURNED: dict[Any, set[int]] = {}  # of each kernel


def _returned_arguments(function: Any, kinds: Any) -> set[int]:
    """The arguments whose arrays the result may share. Any value may share those of all that it is made from."""
    statements = [statement for block in function.blocks.values() for statement in block.body]
    sources: dict[Any, list[Any]] = {s.target.name: [] for s in statements if isinstance(s, ir.Assign)}
    for statement in statements:
        if isinstance(statement, ir.Assign) and not _is_plain(kinds[statement.target.name]):
            value = statement.value
            if isinstance(value, ir.Arg):
                sources[statement.target.name].append(value.index)
                continue
            used = [value] if isinstance(value, ir.Var) else value.list_vars() if isinstance(value, ir.Expr) else []
            if (
                isinstance(value, ir.Expr)
                and value.op == "call"
                and isinstance(kinds[value.func.name], types.Dispatcher)
            ):
                callee = kinds[value.func.name].dispatcher.py_func
                if callee in _RETURNED and not (value.kws or value.vararg):
                    used = [value.args[index] for index in _RETURNED[callee]]
            sources[statement.target.name] += [variable.name for variable in used]
    reached = [statement.value.name for statement in statements if isinstance(statement, ir.Return)]
    for name in reached:
        reached += [source for source in dict.fromkeys(sources.get(name, ())) if source not in reached]
    return {source for source in reached if isinstance(source, int)}


@functools.cache
def _is_plain(kind: Any) -> bool:
    """Whether it holds no array. A count that is left in a loop over lanes also drives those out of their registers."""
    return not default_manager[kind].contains_nrt_meminfo()


@register_pass(mutates_CFG=True, analysis_only=False)
class _BorrowingLowering(NativeLowering):
    _name = "borrowing_lowering"
    lowering_class = _BorrowingLower


class EntryCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = Whole(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class PartCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = Part(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)

    def define_pipelines(self) -> Any:
        pipelines = super().define_pipelines()
        for pipeline in pipelines:
            pipeline.passes = [
                (_BorrowingLowering if step is NativeLowering else step, name) for step, name in pipeline.passes
            ]
            pipeline.finalize()
        return pipelines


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
