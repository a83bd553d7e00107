"""Compiling with numba, and the few machine instructions that it does not expose."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import event, types
from numba.core.registry import cpu_target
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

#: A set of rows is this many 64-bit words, which is one cache line.
WORDS = 8
BLOCK = 64 * WORDS


def kernel(function: F) -> F:
    """Compile a serial function that releases the GIL, cached on disk where that can be.

    Kernels allocate nothing, so they do without numba's reference counts, which are atomic
    operations inside the loops.
    """
    options = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        return cast(F, numba.njit(**options)(function))


def prepare_numba() -> None:
    """Load numba's own implementations, which the first call of any kernel would wait for."""
    cpu_target.target_context.refresh()


def inlined(function: F) -> F:
    """Mark a part of several kernels that is too hot for a call."""
    return cast(F, numba.njit(inline="always")(function))


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the pause, once, when a kernel is not in numba's cache."""

    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and started.data["dispatcher"].__module__.startswith("rangerpdp."):
            self.told = True
            print("rangerpdp: compiling the tree engine; later runs reuse it.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())

_WORD = ir.IntType(64)
_SET = ir.VectorType(_WORD, WORDS)


def _set_at(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    """A pointer to row `index` of a C-ordered array of row sets."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _SET.as_pointer()), [index])


# numba leaves a loop over eight words as scalar code. Written as one LLVM vector, it becomes
# whatever the processor has: one AVX-512 instruction, two AVX2 or four NEON.
@intrinsic  # type: ignore[untyped-decorator]
def narrow(_: Any, stack: Any, depth: Any, a: Any, i: Any, b: Any, j: Any) -> Any:
    """Set `stack[depth + 1] = stack[depth] & (a[i] ^ b[j])`; return whether any row is left."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parent, first, second = (
            _set_at(context, builder, signature.args[k], args[k], args[k + 1]) for k in (0, 2, 4)
        )
        passing = builder.xor(builder.load(first, align=8), builder.load(second, align=8))
        rows = builder.and_(builder.load(parent, align=8), passing)
        builder.store(rows, builder.gep(parent, [_WORD(1)]), align=8)
        filled = builder.icmp_unsigned("!=", rows, ir.Constant(_SET, None))
        flags = ir.IntType(WORDS)
        return builder.icmp_unsigned("!=", builder.bitcast(filled, flags), flags(0))

    return types.boolean(stack, types.int64, a, types.int64, b, types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def copy_set(_: Any, to: Any, i: Any, source: Any, j: Any) -> Any:
    """Set `to[i] = source[j]`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target, origin = (
            _set_at(context, builder, signature.args[k], args[k], args[k + 1]) for k in (0, 2)
        )
        builder.store(builder.load(origin, align=8), target, align=8)

    return types.void(to, types.int64, source, types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def count_bits(_: Any, word: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.int64), lambda c, builder, s, args: builder.ctpop(args[0])


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit; 64 if there is none."""
    defined = ir.IntType(1)(0)
    return types.int64(types.int64), lambda c, builder, s, args: builder.cttz(args[0], defined)
