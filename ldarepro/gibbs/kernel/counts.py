"""The kernel's operations on counts, as LLVM code. See `simd.py` for the conventions."""

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core import cgutils
from numba.core.typing import Context
from numba.extending import intrinsic

from ldarepro.gibbs.kernel.simd import (
    F32,
    I32,
    I64,
    LANES,
    Intrinsic,
    Vector,
    build_constant,
    emit_load,
    emit_pointer,
    emit_shuffle,
    emit_splat,
    emit_store,
    emitter,
)

# Each slot has two int32 counts, (n_dj, n_j), and two float32 priors, (alpha_j, W * beta). Its factor is
# (count + prior) of the document field, divided by (count + prior) of the corpus field.
FIELDS_PER_SLOT = 2
DOCUMENT_FIELD, CORPUS_FIELD = range(FIELDS_PER_SLOT)


@intrinsic
def load_slots(_: Context, z: types.Array, offset: types.Integer, group: types.UniTuple) -> Intrinsic:
    """Return one slot for each chain, starting at `z[offset]`."""
    width = len(group)

    @emitter
    def emit(builder: IRBuilder, z: Value, offset: Value, group: Value) -> Value:
        pointer = builder.gep(z, [offset])
        slots = [builder.load(builder.gep(pointer, [I64(c)])) for c in range(width)]
        return cgutils.pack_array(builder, [builder.zext(slot, I64) for slot in slots])

    return types.UniTuple(types.uint64, width)(z, offset, group), emit


def _emit_factors(builder: IRBuilder, slot_counts: Value, priors: Value) -> Value:
    terms = builder.fadd(builder.sitofp(slot_counts, priors.type), priors)
    numerators = emit_shuffle(builder, terms, range(DOCUMENT_FIELD, terms.type.count, FIELDS_PER_SLOT))
    denominators = emit_shuffle(builder, terms, range(CORPUS_FIELD, terms.type.count, FIELDS_PER_SLOT))
    return builder.fdiv(numerators, denominators)


def _emit_slot_pointer(builder: IRBuilder, array: Value, slot: Value, element_type: ir.Type) -> Value:
    base = emit_pointer(builder, array, I64(0), ir.VectorType(element_type, FIELDS_PER_SLOT))
    return builder.gep(base, [slot])


@intrinsic
def update_slot(
    _: Context, slot_counts: types.Array, priors: types.Array, slot: types.Integer, delta: types.Integer
) -> Intrinsic:
    """Add `delta` to both counts of `slot`, and return its new factor."""

    @emitter
    def emit(builder: IRBuilder, slot_counts: Value, priors: Value, slot: Value, delta: Value) -> Value:
        pointer = _emit_slot_pointer(builder, slot_counts, slot, I32)
        updated = builder.add(builder.load(pointer), emit_splat(builder, delta, FIELDS_PER_SLOT))
        builder.store(updated, pointer)
        slot_priors = builder.load(_emit_slot_pointer(builder, priors, slot, F32))
        return builder.bitcast(_emit_factors(builder, updated, slot_priors), F32)

    return types.float32(slot_counts, priors, types.uint64, types.int32), emit


@intrinsic
def clear_document_counts(
    _: Context, slot_counts: types.Array, offset: types.Integer, group: types.UniTuple
) -> Intrinsic:
    """Set n_dj to 0 in the row that starts at `slot_counts[offset]`."""
    size = len(group) * LANES
    mask = [0 if field == DOCUMENT_FIELD else ~0 for field in range(FIELDS_PER_SLOT)]

    @emitter
    def emit(builder: IRBuilder, slot_counts: Value, offset: Value, group: Value) -> None:
        row_counts = emit_load(builder, slot_counts, offset, I32, FIELDS_PER_SLOT * size)
        emit_store(builder, slot_counts, offset, builder.and_(row_counts, build_constant(I32, mask * size)))

    return types.void(slot_counts, offset, group), emit


@intrinsic
def compute_factors(
    _: Context, slot_counts: types.Array, priors: types.Array, offset: types.Integer, group: types.UniTuple
) -> Intrinsic:
    """Return the factors of the row that starts at `slot_counts[offset]`."""
    size = len(group) * LANES

    @emitter
    def emit(builder: IRBuilder, slot_counts: Value, priors: Value, offset: Value, group: Value) -> Value:
        row_counts = emit_load(builder, slot_counts, offset, I32, FIELDS_PER_SLOT * size)
        row_priors = emit_load(builder, priors, offset, F32, FIELDS_PER_SLOT * size)
        return _emit_factors(builder, row_counts, row_priors)

    return Vector(size)(slot_counts, priors, offset, group), emit
