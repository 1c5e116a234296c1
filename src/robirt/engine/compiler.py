"""Numba's compiler, without the work that robirt's kernels do not need.

Left to itself, Numba optimizes and assembles every helper, and every ``np.zeros`` or ``max``, as a
program of its own, once for each constant that it is called with, and then again in each kernel.
Here each kernel is optimized and assembled once, with all that it calls.
"""

import inspect
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import llvmlite.binding as llvm
from numba.core import compiler, ir, typed_passes, types, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from robirt.engine.primitives import IN_PLACE

_WRAPPER = "_ZN7cpython"  # begins the name of the function through which Python calls a kernel

# For closures, ``with``, array expressions and compile-time constants, which no kernel has.
_NEEDLESS = {
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
}


@register_pass(mutates_CFG=False, analysis_only=False)
class _UsePrimitives(FunctionPass):  # type: ignore[misc]
    """Wherever a function of ``IN_PLACE`` is named, put its primitive."""

    _name = "robirt_use_primitives"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            known: dict[str, Any] = {}
            for statement in block.find_insts(ir.Assign):
                value, name = statement.value, statement.target.name
                if isinstance(value, ir.Global):
                    known[name] = value.value
                elif isinstance(value, ir.Expr) and value.op == "getattr":
                    known[name] = getattr(known.get(value.value.name), value.attr, None)
                if callable(function := known.get(name)) and function in IN_PLACE:
                    statement.value = ir.Global(function.__name__, IN_PLACE[function], value.loc)
        return True


class _KernelCode(JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            # Unpacking the arguments is most of a kernel's code, and none of its time.
            if function.name.startswith(_WRAPPER):
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """Only tidy up. The optimizer proper runs when the helpers have been copied in."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not (function.is_declaration or function.name.startswith(_WRAPPER)):
                passes = llvm.create_new_function_pass_manager()
                passes.add_sroa_pass()
                passes.add_simplify_cfg_pass()
                passes.add_instruction_combine_pass()
                passes.add_refprune_pass()
                passes.run(function, self._codegen._pass_builder())


class _HelperCode(_KernelCode):
    """Code that is only ever copied into kernels."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Typing:
    """Numba's rules for types. It would work out each ``a + b`` anew, and several times over."""

    def __getattr__(self, name: str) -> Any:
        return getattr(cpu_target.typing_context, name)

    def resolve_function_type(self, function: Any, arguments: Any, named: Any) -> Any:
        return _call_type(function, tuple(arguments), tuple(dict(named).items()))


@cache
def _call_type(function: Any, arguments: tuple[Any, ...], named: tuple[Any, ...]) -> Any:
    return cpu_target.typing_context.resolve_function_type(function, arguments, dict(named))


class Compiler(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.typingctx = _Typing()
        code = _HelperCode if state.flags.no_compile else _KernelCode
        state.library = code(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        usual = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        lean = PassManager("robirt")
        lean.passes = [step for step in usual.passes if step[0] not in _NEEDLESS]
        lean.add_pass_after(_UsePrimitives, untyped_passes.FixupArgs)
        lean.finalize()
        return [lean]


def inlined(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """``function`` as something that kernels can call, and that becomes part of them."""

    @cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags = cpu_target.options.parse_as_flags(compiler.Flags(), options)
        flags.no_compile = True
        contexts = cpu_target.typing_context, cpu_target.target_context
        return compiler.compile_extra(
            *contexts, function, arguments, None, flags, {}, pipeline_class=Compiler
        )

    @wraps(function)
    def typed(_: Any, *arguments: Any, **named: Any) -> Any:
        given = own.bind(*arguments, **named).args
        result = compiled(tuple(map(types.unliteral, given)))

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            context.add_linking_libs([result.library])
            return context.call_internal(builder, result.fndesc, signature, values)

        return result.signature, generate

    own = inspect.signature(function)
    first = inspect.Parameter("typing_context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    typed.__signature__ = own.replace(parameters=[first, *own.parameters.values()])  # type: ignore[attr-defined]
    helper = intrinsic(typed)
    helper.py_func = function
    return helper
