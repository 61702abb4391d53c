"""Sample one topic for each chain of a group, as LLVM code. See `simd.py` for the conventions."""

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
    emit_call,
    emit_halves,
    emit_load,
    emit_pointer,
    emit_shuffle,
    emit_splat,
    emit_store,
    emitter,
)

# Values of each row that the search compares. Narrowing a row to one register saves instructions, but adds latency,
# because it depends on the selected lane.
NARROW_SEARCH_SIZE, FULL_SEARCH_SIZE = 16, 8 * LANES
# Offsets of the two results of `select_lane` in the `selection` buffer.
LANES_AFTER_OFFSET, TARGETS_OFFSET = 0, FULL_SEARCH_SIZE

MAX_SCANNED_ROWS = 25  # Above this, one bisection for each chain is faster than one linear scan for the group.

RNG_STATE_WORDS = 4  # 32-bit words for each chain
UNIFORM_BITS = 24  # the precision of a float32
SIGN_BIT = 31


@intrinsic
def draw_uniforms(_: Context, rng_states: types.Array, offset: types.Integer, group: types.UniTuple) -> Intrinsic:
    """Advance each chain's xoshiro128++ (Blackman and Vigna), and broadcast one number in [0, 1) to its lanes.

    The group's state starts at `rng_states[offset]`, and has shape (RNG_STATE_WORDS, width).
    """
    width = len(group)

    @emitter
    def emit(builder: IRBuilder, rng_states: Value, offset: Value, group: Value) -> Value:
        def build_shift(bits: int) -> Value:
            return build_constant(I32, [bits] * width)

        def rotate_left(x: Value, bits: int) -> Value:
            return builder.or_(builder.shl(x, build_shift(bits)), builder.lshr(x, build_shift(32 - bits)))

        word_offsets = [builder.add(offset, I64(word * width)) for word in range(RNG_STATE_WORDS)]
        a, b, c, d = (emit_load(builder, rng_states, word_offset, I32, width) for word_offset in word_offsets)
        output = builder.add(rotate_left(builder.add(a, d), 7), a)
        high_bits = builder.lshr(output, build_shift(32 - UNIFORM_BITS))

        c = builder.xor(c, a)
        d = builder.xor(d, b)
        next_state = [
            builder.xor(a, d),
            builder.xor(b, c),
            builder.xor(c, builder.shl(b, build_shift(9))),
            rotate_left(d, 11),
        ]
        for word_offset, word in zip(word_offsets, next_state, strict=True):
            emit_store(builder, rng_states, word_offset, word)

        scale = build_constant(F32, [2.0**-UNIFORM_BITS] * width)
        uniforms = builder.fmul(builder.sitofp(high_bits, scale.type), scale)
        return emit_shuffle(builder, uniforms, range(width * LANES))

    return Vector(width * LANES)(rng_states, offset, group), emit


def _narrow_vector(builder: IRBuilder, vector: Value, lanes_after: Value, width: int, size: int) -> Value:
    """Halve `vector` until it has `size` values, always keeping each chain's selected lane.

    Each bit of `lanes_after`, the number of lanes after the selected one, gives the half to keep in one step.
    """
    if size == 1:
        lane = builder.sub(I32(LANES - 1), builder.extract_element(lanes_after, I32(0)))
        return emit_splat(builder, builder.extract_element(vector, lane), 1)
    while vector.type.count > size:
        half = vector.type.count // 2
        mask_size = min(half, lanes_after.type.count)
        lanes_in_half = build_constant(I32, [half // width] * mask_size)
        bit = builder.and_(emit_shuffle(builder, lanes_after, range(mask_size)), lanes_in_half)
        is_in_first_half = builder.icmp_signed("!=", bit, build_constant(I32, [0] * mask_size))
        vector = builder.select(emit_shuffle(builder, is_in_first_half, range(half)), *emit_halves(builder, vector))
    return vector


def _shift_lanes(builder: IRBuilder, vector: Value, lane_count: int) -> Value:
    """Shift each chain's values up by `lane_count` lanes, and fill its first lanes with zeros."""
    size = vector.type.count
    shift = lane_count * size // LANES
    zeros = build_constant(F32, [-0.0] * size)  # +0.0 makes LLVM emit vexpandps, which is slow.
    return builder.shuffle_vector(zeros, vector, build_constant(I32, range(size - shift, 2 * size - shift)))


def _count_negative_lanes(builder: IRBuilder, vector: Value, result_size: int) -> Value:
    """Return each chain's number of negative lanes, tiled to `result_size` values."""
    size = vector.type.count
    bits = builder.bitcast(vector, ir.VectorType(I32, size))
    counts = builder.lshr(bits, build_constant(I32, [SIGN_BIT] * size))
    while counts.type.count > result_size:
        counts = builder.add(*emit_halves(builder, counts))
    stride = size // LANES
    while stride < result_size:
        swapped = emit_shuffle(builder, counts, [index ^ stride for index in range(result_size)])
        counts = builder.add(counts, swapped)
        stride *= 2
    return counts


@intrinsic(prefer_literal=True)
def select_lane(
    _: Context, totals: Vector, uniforms: Vector, selection: types.Array, max_search_size: types.IntegerLiteral
) -> Intrinsic:
    """Select each chain's lane, and write to `selection` the number of lanes after it, and its target.

    A lane's target is uniform * (the sum of its chain's lanes) - (the sum of that chain's earlier lanes). The selected
    lane is the last whose target is not negative. `search_lane` must be called with the same `max_search_size`.
    """
    size = totals.size
    width = size // LANES
    search_size = min(size, max_search_size.literal_value)

    @emitter
    def emit(builder: IRBuilder, totals: Value, uniforms: Value, selection: Value, max_search_size: Value) -> None:
        prefix_sums, stride = totals, 1
        while stride < LANES:
            prefix_sums = builder.fadd(prefix_sums, _shift_lanes(builder, prefix_sums, stride))
            stride *= 2
        last_lane = list(range(size - width, size))
        chain_totals = emit_shuffle(builder, prefix_sums, last_lane * LANES)
        targets = builder.fsub(builder.fmul(chain_totals, uniforms), _shift_lanes(builder, prefix_sums, 1))

        lanes_after = _count_negative_lanes(builder, targets, search_size)
        selected_targets = _narrow_vector(builder, targets, lanes_after, width, search_size)
        emit_store(builder, selection, I64(LANES_AFTER_OFFSET), lanes_after)
        emit_store(builder, selection, I64(TARGETS_OFFSET), selected_targets)

    return types.void(totals, uniforms, selection, max_search_size), emit


def _bisect_columns(builder: IRBuilder, running_sums: Value, row_count: Value, columns: Value, targets: Value) -> Value:
    """Return, for each chain, the first index in its column of `running_sums` that exceeds its target, or the last.

    The sums are non-negative, so their bits can be compared as integers, which leaves the vector units free.
    """
    chains = [I32(c) for c in range(columns.type.count)]
    row_size = I64(len(chains) * LANES)
    index_pointers = [
        cgutils.alloca_once_value(builder, builder.zext(builder.extract_element(columns, c), I64)) for c in chains
    ]
    target_bits = [builder.bitcast(builder.extract_element(targets, c), I32) for c in chains]
    remaining_rows = cgutils.alloca_once_value(builder, row_count)

    loop_block, exit_block = builder.append_basic_block(), builder.append_basic_block()
    builder.branch(loop_block)
    builder.position_at_end(loop_block)
    half = builder.lshr(builder.load(remaining_rows), I64(1))
    for pointer, target in zip(index_pointers, target_bits, strict=True):
        midpoint = builder.add(builder.load(pointer), builder.mul(half, row_size))
        previous_sum = builder.load(emit_pointer(builder, running_sums, builder.sub(midpoint, row_size), I32))
        index = builder.select(builder.icmp_signed("<=", previous_sum, target), midpoint, builder.load(pointer))
        index.set_metadata("unpredictable", builder.module.add_metadata([]))  # Otherwise LLVM emits a branch.
        builder.store(index, pointer)
    builder.store(builder.sub(builder.load(remaining_rows), half), remaining_rows)
    builder.cbranch(builder.icmp_unsigned(">", builder.load(remaining_rows), I64(1)), loop_block, exit_block)

    builder.position_at_end(exit_block)
    for c, pointer in zip(chains, index_pointers, strict=True):
        columns = builder.insert_element(columns, builder.trunc(builder.load(pointer), I32), c)
    return columns


@intrinsic(prefer_literal=True)
def search_lane(
    _: Context,
    selection: types.Array,
    running_sums: types.Array,
    row_count: types.Integer,
    bounds: types.Array,
    bounds_offset: types.Integer,
    z: types.Array,
    z_offset: types.Integer,
    group: types.UniTuple,
    max_search_size: types.IntegerLiteral,
) -> Intrinsic:
    """Write to `z`, and return, the first slot in each chain's selected lane whose running sum exceeds the target.

    `bounds[bounds_offset:]` holds each lane's first slot, and then its last. The result is clamped to the last,
    because rounding can make a target exceed the lane's total.
    """
    width = len(group)
    row_size = width * LANES
    search_size = min(row_size, max_search_size.literal_value)
    z_vector_type = ir.VectorType(ir.IntType(z.dtype.bitwidth), width)

    @emitter
    def emit(
        builder: IRBuilder,
        selection: Value,
        running_sums: Value,
        row_count: Value,
        bounds: Value,
        bounds_offset: Value,
        z: Value,
        z_offset: Value,
        group: Value,
        max_search_size: Value,
    ) -> Value:
        lanes_after = emit_load(builder, selection, I64(LANES_AFTER_OFFSET), I32, search_size)
        targets = emit_load(builder, selection, I64(TARGETS_OFFSET), F32, search_size)

        def load_narrowed(array: Value, offset: Value, element_type: ir.Type) -> Value:
            row = emit_load(builder, array, offset, element_type, row_size)
            return _narrow_vector(builder, row, lanes_after, width, search_size)

        def extract_selected(vector: Value) -> Value:
            return _narrow_vector(builder, vector, lanes_after, width, width)

        def emit_minimum(a: Value, b: Value) -> Value:
            return emit_call(builder, f"llvm.smin.v{a.type.count}i32", a.type, a, b)

        first_slots = load_narrowed(bounds, bounds_offset, I32)
        last_slots = load_narrowed(bounds, builder.add(bounds_offset, I64(row_size)), I32)

        def scan_rows() -> Value:
            """Start at the lane's first slot, and advance one row for each running sum that is at most the target."""
            pointer = cgutils.alloca_once_value(builder, first_slots)
            with cgutils.for_range(builder, builder.sub(row_count, I64(1))) as row:
                sums = load_narrowed(running_sums, builder.mul(row.index, I64(row_size)), F32)
                should_advance = builder.fcmp_ordered("<=", sums, targets)
                current_slots = builder.load(pointer)
                next_slots = builder.add(current_slots, build_constant(I32, [row_size] * search_size))
                builder.store(builder.select(should_advance, next_slots, current_slots), pointer)
            return extract_selected(emit_minimum(builder.load(pointer), last_slots))

        def bisect_rows() -> Value:
            group_start = emit_splat(builder, builder.load(builder.gep(bounds, [bounds_offset])), width)
            columns = builder.sub(extract_selected(first_slots), group_start)
            indices = _bisect_columns(builder, running_sums, row_count, columns, extract_selected(targets))
            return emit_minimum(builder.add(group_start, indices), extract_selected(last_slots))

        result_pointer = cgutils.alloca_once(builder, ir.VectorType(I32, width))
        should_scan = builder.icmp_unsigned("<=", row_count, I64(MAX_SCANNED_ROWS))
        with builder.if_else(should_scan, likely=True) as (scan_branch, bisect_branch):
            with scan_branch:
                builder.store(scan_rows(), result_pointer)
            with bisect_branch:
                builder.store(bisect_rows(), result_pointer)
        slots = builder.load(result_pointer)
        emit_store(builder, z, z_offset, builder.trunc(slots, z_vector_type), align=1)
        scalars = [builder.extract_element(slots, I32(c)) for c in range(width)]
        return cgutils.pack_array(builder, [builder.zext(slot, I64) for slot in scalars])

    return_type = types.UniTuple(types.uint64, width)
    signature = return_type(
        selection, running_sums, types.uint64, bounds, types.int64, z, z_offset, group, max_search_size
    )
    return signature, emit
