// The warpgroup that fills the stages. Each warp has the copy engine bring one series of boxes, and where the
// left side is not aligned, it copies 32 of its lines itself.
#ifndef WEFT_CUDA_HOPPER_FEEDER_CUH
#define WEFT_CUDA_HOPPER_FEEDER_CUH

#include "cuda/hopper/stages.cuh"

namespace hopper {

#define HOPPER_COPY_BOX "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"

// The thread's arrival counts once its own copies have landed.
__device__ inline void arrive_after_copies(uint64_t *barrier) {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(shared_address(barrier))
                 : "memory");
}

// A warp's series of boxes in one tile. All but the step is worked out once, as a step may last 100 cycles.
struct Series {
    const CUtensorMap *map;
    int32_t first[4], box_x, box_y, step_x, step_y;
    int boxes;
    uint32_t to, box_pitch, bytes; // The bytes of a step that this warp has the block expect.
    uint64_t cache_policy;
    uint16_t receivers; // 0 unless the side is shared.

    __device__ Series(const Stages &stages, const hopper_maps &maps, int warp, Corner corner) {
        const int which = warp / 2, terms = stages.layout.step_terms;
        const hopper_side &side = stages.layout.sides[which];
        const int own = side.is_shared ? blockIdx.x % 2 : warp % 2;
        const int start = (which ? corner.tiles[HOPPER_RIGHT] : corner.tiles[HOPPER_LEFT]) * side.tile_stride;
        const int across = start + side.first_boxes[own].across, inside = side.extent - across;
        const bool is_short = side.trimmed_run == 1 && inside * (int64_t)HOPPER_LINE_BYTES < side.box_bytes;
        map = is_short ? &maps.edges[which] : &maps.sides[which];
        first[0] = side.k_major ? side.first_boxes[own].along_k : across;
        first[1] = side.k_major ? across : side.first_boxes[own].along_k;
        first[2] = side.head_stride ? corner.head : 0;
        first[3] = side.batch_stride ? corner.batch : 0;
        box_x = side.k_major ? 0 : side.box_stride;
        box_y = side.box_stride - box_x;
        step_x = side.k_major ? terms : 0;
        step_y = terms - step_x;
        boxes = is_taken(stages, warp) ? side.boxes : 0;
        bytes = side.boxes * side.box_bytes << side.is_shared;
        if (side.trimmed_run) {
            boxes =
                max(0, min(boxes, ((inside + terms - 1) << stages.layout.value_shift) / HOPPER_LINE_BYTES));
            const int lines = (side.extent - start + side.trimmed_run - 1) & -side.trimmed_run;
            bytes = max(0, min(lines, side.lines)) * HOPPER_LINE_BYTES;
        }
        to = shared_address(stages.side_at({}, which)) + own * side.box_bytes;
        box_pitch = side.series * side.box_bytes;
        cache_policy = side.cache_policy;
        receivers = side.is_shared ? 3 << Stages::first_of_pair() : 0;
    }

    // Brings little more than the first `lines` of a ragged left side.
    __device__ void shorten(const Stages &stages, const hopper_maps &maps, int lines) {
        const hopper_side &side = stages.layout.sides[HOPPER_LEFT];
        const int whole = side.lines >> side.is_shared, own = side.is_shared & blockIdx.x;
        const auto brought_by = [&](int series) {
            const int wanted =
                max(0, lines - series * whole + HOPPER_SHORT_BOX_LINES - 1) & -HOPPER_SHORT_BOX_LINES;
            return wanted > HOPPER_MAX_SHORT_BOXES * HOPPER_SHORT_BOX_LINES ? whole : min(wanted, whole);
        };
        bytes = (brought_by(0) + (side.is_shared ? brought_by(1) : 0)) * HOPPER_LINE_BYTES;
        if (brought_by(own) == whole || !boxes) return;
        map = &maps.edges[HOPPER_LEFT];
        boxes = brought_by(own) / HOPPER_SHORT_BOX_LINES;
        box_y = HOPPER_SHORT_BOX_LINES;
        box_pitch = HOPPER_SHORT_BOX_LINES * HOPPER_LINE_BYTES;
    }

    __device__ static bool is_taken(const Stages &stages, int warp) {
        const hopper_side &side = stages.layout.sides[warp / 2];
        return warp % 2 < side.series - side.is_shared;
    }

    // L2 is coherent, so this is safe while an earlier kernel may still write the operand.
    __device__ void prefetch(int step, int end) const {
#pragma unroll 1
        for (; step < end; step++)
#pragma unroll 1
            for (int i = 0; i < boxes; i++)
                if (is_elected())
                    asm volatile(
                        "cp.async.bulk.prefetch.tensor.4d.L2.global [%0, {%1, %2, %3, %4}];" ::"l"(map),
                        "r"(first[0] + step * step_x + i * box_x), "r"(first[1] + step * step_y + i * box_y),
                        "r"(first[2]), "r"(first[3]));
    }

    __device__ void copy(int step, uint32_t stage_offset, uint64_t *full) const {
#pragma unroll 1
        for (int i = 0; i < boxes; i++) {
            const int32_t x = first[0] + step * step_x + i * box_x, y = first[1] + step * step_y + i * box_y;
            const uint32_t box = to + stage_offset + i * box_pitch;
            if (receivers) {
                if (is_elected())
                    asm volatile(
                        HOPPER_COPY_BOX
                        ".multicast::cluster.L2::cache_hint [%0], [%1, {%2, %3, %4, %5}], [%6], %7, %8;" ::
                            "r"(box),
                        "l"(map), "r"(x), "r"(y), "r"(first[2]), "r"(first[3]), "r"(shared_address(full)),
                        "h"(receivers), "l"(cache_policy)
                        : "memory");
            } else if (is_elected()) {
                asm volatile(HOPPER_COPY_BOX
                             ".L2::cache_hint [%0], [%1, {%2, %3, %4, %5}], [%6], %7;" ::"r"(box),
                             "l"(map), "r"(x), "r"(y), "r"(first[2]), "r"(first[3]),
                             "r"(shared_address(full)), "l"(cache_policy)
                             : "memory");
            }
        }
    }
};

// A warp's 32 lines of a left side that is not aligned. Eight lanes copy the first eight pieces that cover a
// line.
struct Run {
    // The pieces in one place of lines that are eight apart, and so start equally far into theirs.
    struct Pieces {
        uint64_t from;
        int bytes_left, lines_left; // To the operand's edges.
    };
    Pieces even, odd, spill;
    int64_t eight_lines, step_bytes;
    int step_line_bytes, step_lines;
    uint32_t to;

    __device__ Run(const Stages &stages, int warp, Corner corner, int step) {
        const hopper_side &side = stages.layout.sides[HOPPER_LEFT];
        const int terms = stages.layout.step_terms, value_shift = stages.layout.value_shift;
        const int lane = lane_index(), first = warp * WARP,
                  within_block = side.k_major ? 0 : first & (terms - 1);
        const int across = corner.tiles[HOPPER_LEFT] * side.tile_stride + first - within_block;
        const int along_k = step * terms + within_block;
        const int values = side.k_major ? stages.layout.k - along_k : min(side.extent - across, terms);
        const int lines = values <= 0 ? 0 : side.k_major ? side.extent - across : stages.layout.k - along_k;
        const uint64_t start = side.address + corner.batch * side.batch_stride +
                               corner.head * side.head_stride +
                               (side.k_major ? across : along_k) * side.line_stride +
                               (side.k_major ? along_k : across) * ((int64_t)1 << value_shift);
        const auto pieces_at = [&](int line, int piece) {
            const uint64_t address = start + line * side.line_stride;
            const int offset = piece * HOPPER_PIECE_BYTES - (int)(address % HOPPER_PIECE_BYTES);
            return Pieces{address + offset, values * (1 << value_shift) - offset, lines - line};
        };
        const int line = lane / LINE_PIECES, piece = lane % LINE_PIECES;
        even = pieces_at(line, piece);
        odd = pieces_at(line + 4, piece);
        spill = pieces_at(lane, LINE_PIECES);
        eight_lines = 8 * side.line_stride;
        step_bytes = side.k_major ? HOPPER_LINE_BYTES : terms * side.line_stride;
        step_line_bytes = side.k_major ? HOPPER_LINE_BYTES : 0;
        step_lines = side.k_major ? 0 : terms;
        to = shared_address(stages.side_at({}, HOPPER_LEFT)) + (first + line) * HOPPER_LINE_BYTES +
             (piece ^ line) * HOPPER_PIECE_BYTES;
    }

    // What is past an edge is not read, and becomes zeros.
    template <int LINES> __device__ void copy_pieces(Pieces &pieces, uint32_t first) const {
        const int bytes = max(0, min(pieces.bytes_left, HOPPER_PIECE_BYTES));
        uint64_t from = pieces.from;
#pragma unroll
        for (int line = 0; line < LINES; line += 8, from += eight_lines)
            asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(
                             first + line * HOPPER_LINE_BYTES),
                         "l"(from), "r"(line < pieces.lines_left ? bytes : 0)
                         : "memory");
        pieces = {pieces.from + step_bytes, pieces.bytes_left - step_line_bytes,
                  pieces.lines_left - step_lines};
    }

    __device__ void copy(const Stages &stages, StageCursor at) {
        const uint32_t first = to + at.slot * stages.layout.stage_bytes;
        copy_pieces<WARP>(even, first);
        copy_pieces<WARP>(
            odd, first ^ 4 * (HOPPER_LINE_BYTES + HOPPER_PIECE_BYTES)); // Four lines on, as swizzled.
        copy_pieces<1>(spill, shared_address(stages.spill_at(at, threadIdx.x % WARPGROUP)));
        arrive_after_copies(&stages.barriers().full[at.slot]);
    }
};

struct Feeder {
    const Stages stages;
    const hopper_maps &maps;
    const int warp;
    StageCursor at = {};
    int left_lines = -1; // Of a ragged left side, those that the tile needs.

    __device__ bool has_run() const {
        return warp * WARP < stages.layout.shifted_lines;
    }
    __device__ bool has_lines() const {
        return Series::is_taken(stages, warp) || has_run();
    }
    // A warp with no lines may bring the scales.
    __device__ bool has_work() const {
        return has_lines() || stages.layout.scale_bytes;
    }

    __device__ Series series_at(Corner corner) const {
        Series series(stages, maps, warp, corner);
        if (left_lines >= 0 && warp / 2 == HOPPER_LEFT) series.shorten(stages, maps, left_lines);
        return series;
    }

    __device__ void copy_boxes(const Series &series, int step) const {
        uint64_t *full = &stages.barriers().full[at.slot];
        stages.wait_empty(at);
        series.copy(step, at.slot * stages.layout.stage_bytes, full);
        if (Series::is_taken(stages, warp) && is_elected())
            ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, full,
                                           series.bytes);
        __syncwarp();
    }

    template <bool MAY_SHIFT> __device__ void feed(Corner corner, int step, int end) {
        const Series series = series_at(corner);
        if (MAY_SHIFT && has_run()) {
#pragma unroll 1
            for (Run run(stages, warp, corner, step); step < end; step++, stages.advance(at)) {
                copy_boxes(series, step);
                run.copy(stages, at);
            }
        } else {
#pragma unroll 1
            for (; step < end; step++, stages.advance(at))
                copy_boxes(series, step);
        }
    }

    __device__ static void finish() {
        asm volatile("cp.async.wait_all;" ::: "memory");
    }
};

__device__ inline void prefetch_map(const Stages &stages, const hopper_maps &maps, int which) {
    const hopper_side &side = stages.layout.sides[which];
    if (!side.series || !is_elected()) return;
    prefetch_tensor_map(&maps.sides[which]);
    if (side.trimmed_run == 1 || side.is_ragged) prefetch_tensor_map(&maps.edges[which]);
}

} // namespace hopper

#endif
