"""An entry and the kernels beneath it as one program, which LLVM optimises and assembles once.

Numba would do both for every kernel, each time with all that it calls.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary

_COUNTS = {"NRT_incref": 1, "NRT_decref": -1}


class Part(JITCodeLibrary):
    """A kernel, left as LLVM code beside the list of those that it calls."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)  # it has no address to be given one

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """For a plain Numba function, which expects it whole."""
        return _with_callees(super()._get_module_for_linking().clone(), self)


class Whole(JITCodeLibrary):
    def finalize(self) -> None:
        self._final_module.link_in(binding.parse_assembly(str(_counting(self._codegen._create_empty_module("count")))))
        _with_callees(self._final_module, self)
        self._linking_libraries.clear()
        super().finalize()

    def _optimize_final_module(self) -> None:
        """LLVM may change a function that nobody else can call. Most of an array's seven words are never read."""
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr or function.name in _COUNTS:
                function.linkage = "private"  # an internal one would keep its name, and serve later programs too
        super()._optimize_final_module()


def _with_callees(module: Any, library: Any) -> Any:
    for callee in _callers_first(library, set())[1:]:
        alone = JITCodeLibrary._get_module_for_linking(callee)
        module.link_in(alone, preserve=True)
    return module


def _callers_first(library: Any, seen: set[Any]) -> list[Any]:
    """The linker drops a function that nothing calls yet."""
    seen.add(library)
    order: list[Any] = []
    for callee in library._linking_libraries if isinstance(library, Part | Whole) else ():
        if callee not in seen:
            order = _callers_first(callee, seen) + order
    return [library, *order]


def _counting(module: ir.Module) -> ir.Module:
    """Numba's reference counts without their calls and atomic steps: no array leaves the thread that it was made in."""
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
    destroy = ir.Function(module, kind, "NRT_MemInfo_call_dtor")
    for name, step in _COUNTS.items():
        function = ir.Function(module, kind, name)
        builder = ir.IRBuilder(function.append_basic_block())
        with builder.if_then(cgutils.is_not_null(builder, function.args[0]), likely=False):
            address = builder.bitcast(function.args[0], cgutils.intp_t.as_pointer())
            count = builder.add(builder.load(address), cgutils.intp_t(step))
            builder.store(count, address)
            if step < 0:
                with builder.if_then(cgutils.is_null(builder, count)):
                    builder.call(destroy, function.args)
        builder.ret_void()
    return module
