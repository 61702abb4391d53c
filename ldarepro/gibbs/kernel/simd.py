"""SIMD operations that numba lacks, written as generic LLVM vectors.

A vector holds `LANES` float32 values for each chain of a group: every chain's first lane, then every chain's second,
and so on. LLVM splits it into the CPU's registers. The one fused multiply-add is explicit and no operation is
reordered, so every CPU gives the same bits.

An `@intrinsic` runs at compile time, and its arguments are numba *types*. It returns a signature, and an `@emitter`
that generates the instructions. The emitter's arguments have the same names, and are LLVM *values*. An argument named
`group` is a tuple with one item for each chain, because a tuple's length is a compile-time constant.
"""

from collections.abc import Callable, Iterable, Sequence

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, models, register_model

LANES = 8
F32, I8, I32, I64 = ir.FloatType(), ir.IntType(8), ir.IntType(32), ir.IntType(64)

Codegen = Callable[[BaseContext, IRBuilder, Signature, Sequence[Value]], Value | None]
Intrinsic = tuple[Signature, Codegen]


class Vector(types.Type):
    """The numba type of `size` float32 values in registers."""

    def __init__(self, size: int) -> None:
        self.size = size
        super().__init__(name=f"float32x{size}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, vector_type: Vector) -> None:
        super().__init__(manager, vector_type, ir.VectorType(F32, vector_type.size))


def emitter(emit: Callable[..., Value | None]) -> Codegen:
    """Adapt `emit(builder, *values)` to numba's codegen signature. An array is passed as its data pointer."""

    def codegen(context: BaseContext, builder: IRBuilder, signature: Signature, args: Sequence[Value]) -> Value | None:
        values = [
            context.make_array(arg_type)(context, builder, arg).data if isinstance(arg_type, types.Array) else arg
            for arg_type, arg in zip(signature.args, args, strict=True)
        ]
        return emit(builder, *values)

    return codegen


def build_constant(element_type: ir.Type, values: Iterable[float]) -> Value:
    values = list(values)
    return ir.Constant(ir.VectorType(element_type, len(values)), values)


def emit_pointer(builder: IRBuilder, array: Value, offset: Value, pointee: ir.Type) -> Value:
    """Return the address of `array[offset]`, cast to a pointer to `pointee`."""
    return builder.bitcast(builder.gep(array, [offset]), pointee.as_pointer())


def emit_load(
    builder: IRBuilder, array: Value, offset: Value, element_type: ir.Type, size: int, *, align: int = 4
) -> Value:
    """Load `array[offset : offset + size]`. The address must be a multiple of `align`."""
    return builder.load(emit_pointer(builder, array, offset, ir.VectorType(element_type, size)), align=align)


def emit_store(builder: IRBuilder, array: Value, offset: Value, vector: Value, *, align: int = 4) -> None:
    builder.store(vector, emit_pointer(builder, array, offset, vector.type), align=align)


def emit_call(builder: IRBuilder, name: str, return_type: ir.Type, *args: Value) -> Value:
    """Call the LLVM intrinsic `name`."""
    function_type = ir.FunctionType(return_type, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), args)


def emit_shuffle(builder: IRBuilder, vector: Value, indices: Iterable[int]) -> Value:
    """Return the elements of `vector` at `indices`, modulo its length."""
    mask = [index % vector.type.count for index in indices]
    return builder.shuffle_vector(vector, vector, build_constant(I32, mask))


def emit_splat(builder: IRBuilder, value: Value, size: int) -> Value:
    """Return a vector of `size` copies of `value`."""
    return emit_shuffle(builder, builder.bitcast(value, ir.VectorType(value.type, 1)), range(size))


def emit_halves(builder: IRBuilder, vector: Value) -> tuple[Value, Value]:
    half = vector.type.count // 2
    return emit_shuffle(builder, vector, range(half)), emit_shuffle(builder, vector, range(half, 2 * half))


@intrinsic
def add_weights(_: Context, counts: Vector, beta: Vector, factors: Vector, totals: Vector) -> Intrinsic:
    """Return (counts + beta) * factors + totals."""
    fma_name = f"llvm.fma.v{totals.size}f32"

    @emitter
    def emit(builder: IRBuilder, counts: Value, beta: Value, factors: Value, totals: Value) -> Value:
        return emit_call(builder, fma_name, totals.type, builder.fadd(counts, beta), factors, totals)

    return totals(counts, beta, factors, totals), emit


@intrinsic
def broadcast_scaled(
    _: Context, array: types.Array, offset: types.Integer, scale: types.Float, group: types.UniTuple
) -> Intrinsic:
    """Return a vector with `array[offset + c] * scale` in every lane of chain c."""
    width = len(group)

    @emitter
    def emit(builder: IRBuilder, array: Value, offset: Value, scale: Value, group: Value) -> Value:
        scaled = builder.fmul(emit_load(builder, array, offset, F32, width), emit_splat(builder, scale, width))
        return emit_shuffle(builder, scaled, range(width * LANES))

    return Vector(width * LANES)(array, offset, types.float32, group), emit


@intrinsic
def create_zeros(_: Context, group: types.UniTuple) -> Intrinsic:
    size = len(group) * LANES

    @emitter
    def emit(builder: IRBuilder, group: Value) -> Value:
        return build_constant(F32, [0.0] * size)

    return Vector(size)(group), emit


@intrinsic
def load_vector(_: Context, array: types.Array, offset: types.Integer, group: types.UniTuple) -> Intrinsic:
    """Load the row that starts at `array[offset]`, converted to float32."""
    size, dtype = len(group) * LANES, array.dtype

    @emitter
    def emit(builder: IRBuilder, array: Value, offset: Value, group: Value) -> Value:
        if dtype == types.float32:
            return emit_load(builder, array, offset, F32, size, align=1)
        integers = emit_load(builder, array, offset, ir.IntType(dtype.bitwidth), size, align=1)
        convert_to_float = builder.sitofp if dtype.signed else builder.uitofp
        return convert_to_float(integers, ir.VectorType(F32, size))

    return Vector(size)(array, offset, group), emit


@intrinsic
def store_vector(_: Context, array: types.Array, offset: types.Integer, values: Vector) -> Intrinsic:
    """Store `values`, starting at `array[offset]`."""
    return types.void(array, offset, values), emitter(emit_store)


@intrinsic
def prefetch_element(_: Context, array: types.Array, offset: types.Integer) -> Intrinsic:
    """Prefetch the cache line of `array[offset]`."""
    read_access, max_locality, data_cache = I32(0), I32(3), I32(1)

    @emitter
    def emit(builder: IRBuilder, array: Value, offset: Value) -> None:
        pointer = emit_pointer(builder, array, offset, I8)
        emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, read_access, max_locality, data_cache)

    return types.void(array, offset), emit
