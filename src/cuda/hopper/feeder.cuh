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
    const CUtensorMap *maps;
    int map, last_map; // Among `maps`.
    int32_t first[4], box_x, box_y, step_x, step_y;
    int boxes, left_out;           // The parity of the stages that are the other warp's.
    uint32_t to, box_pitch, bytes; // The bytes of a step that this warp has the block expect.
    uint64_t cache_policy;
    uint32_t receivers; // 0 unless the side is shared.

    __device__ Series(const Stages &stages, const hopper_maps &all, int warp, Corner corner, bool may_share)
        : maps(all.sides) {
        const int which = warp / 2, terms = stages.layout.step_terms;
        const hopper_side &side = stages.layout.sides[which];
        const int rank = sharing_rank(stages.layout), sharing = may_share ? side.sharing : 0;
        const int own = sharing ? place_among_sharers(side, rank) : warp & (side.series - 1) & 1;
        const int start = (which ? corner.tiles[HOPPER_RIGHT] : corner.tiles[HOPPER_LEFT]) * side.tile_stride;
        int across = start + side.first_boxes[own].across;
        if (may_share && side.trimmed_run && across >= side.extent) across = side.stand_in;
        const int inside = side.extent - across;
        const bool is_short = side.trimmed_run == 1 && inside * (int64_t)HOPPER_LINE_BYTES < side.box_bytes;
        map = last_map = is_short ? HOPPER_SIDES + which : which;
        first[0] = side.k_major ? side.first_boxes[own].along_k : across;
        first[1] = side.k_major ? across : side.first_boxes[own].along_k;
        first[2] = side.head_stride ? corner.head : 0;
        first[3] = side.batch_stride ? corner.batch : 0;
        box_x = side.k_major ? 0 : side.box_stride;
        box_y = side.box_stride - box_x;
        step_x = side.k_major ? terms : 0;
        step_y = terms - step_x;
        boxes = is_taken(stages, warp) ? side.boxes : 0;
        bytes = side.boxes * side.box_bytes << sharing;
        if (side.trimmed_run) {
            boxes = min(boxes, ((inside + terms - 1) << stages.layout.value_shift) / HOPPER_LINE_BYTES);
            int lines = (inside + side.trimmed_run - 1) & -side.trimmed_run;
            if (may_share && side.k_major)
                lines = side.extent - start >= side.lines ? side.lines
                        : start < side.extent             ? side.edge_lines[1]
                                                          : side.edge_lines[0];
            bytes = min(lines, side.lines) * HOPPER_LINE_BYTES;
            if (side.narrowed_bytes && boxes && lines <= side.lines) {
                last_map = HOPPER_SIDES + which;
                bytes -= side.narrowed_bytes;
            }
        }
        to = shared_address(stages.side_at({}, which)) + own * side.box_bytes;
        box_pitch = side.series * side.box_bytes;
        cache_policy = side.cache_policy;
        receivers = sharing ? side.sharers << (rank ^ own << side.rank_shift) : 0;
        left_out = side.alternates ? ~warp & 1 : -1;
    }

    __device__ bool takes(int slot) const {
        return (slot & 1) != left_out;
    }
    __device__ const CUtensorMap *map_of(int box) const {
        return maps + (box + 1 < boxes ? map : last_map);
    }

    // Brings little more than the first `lines` of a ragged side, which two blocks at most share.
    __device__ void shorten(const hopper_side &side, int which, int lines) {
        const int whole = side.lines >> side.sharing, own = side.sharing & blockIdx.x;
        const auto brought_by = [&](int series) {
            const int wanted =
                max(0, lines - series * whole + HOPPER_SHORT_BOX_LINES - 1) & -HOPPER_SHORT_BOX_LINES;
            return wanted > HOPPER_MAX_SHORT_BOXES * HOPPER_SHORT_BOX_LINES ? whole : min(wanted, whole);
        };
        bytes = (brought_by(0) + (side.sharing ? brought_by(1) : 0)) * HOPPER_LINE_BYTES;
        if (brought_by(own) == whole || !boxes) return;
        map = last_map = HOPPER_SIDES + which;
        boxes = brought_by(own) / HOPPER_SHORT_BOX_LINES;
        box_y = HOPPER_SHORT_BOX_LINES;
        box_pitch = HOPPER_SHORT_BOX_LINES * HOPPER_LINE_BYTES;
    }

    __device__ static bool is_taken(const Stages &stages, int warp) {
        const hopper_side &side = stages.layout.sides[warp / 2];
        return warp % 2 < side.own_series + side.alternates;
    }

    // Makes it one lane's in all. Left alone, the compiler would also work these out again in each step.
    __device__ Series of_lane(int lane) const {
        Series all = *this;
        const auto spread = [&](auto &...values) { ((values = __shfl_sync(~0u, values, lane)), ...); };
        spread(all.first[0], all.first[1], all.first[2], all.first[3], all.boxes, all.bytes, all.map,
               all.last_map);
        return all;
    }

    __device__ void copy_box(const CUtensorMap *from, uint32_t box, int32_t x, int32_t y,
                             uint32_t full) const {
        asm volatile("{.reg .pred p; setp.ne.u16 p, %7, 0;"
                     "@p " HOPPER_COPY_BOX
                     ".multicast::cluster.L2::cache_hint [%0], [%1, {%2, %3, %4, %5}], [%6], %7, %8;"
                     "@!p " HOPPER_COPY_BOX
                     ".L2::cache_hint [%0], [%1, {%2, %3, %4, %5}], [%6], %8;}" ::"r"(box),
                     "l"(from), "r"(x), "r"(y), "r"(first[2]), "r"(first[3]), "r"(full),
                     "h"((uint16_t)receivers), "l"(cache_policy)
                     : "memory");
    }

    __device__ void copy(int step, uint32_t stage_offset, uint32_t full) const {
        if (is_elected()) {
            int32_t x = first[0] + step * step_x, y = first[1] + step * step_y;
            uint32_t box = to + stage_offset;
#pragma unroll 1
            for (int i = 1; i < boxes; i++, x += box_x, y += box_y, box += box_pitch)
                copy_box(maps + map, box, x, y, full);
            if (boxes) copy_box(maps + last_map, box, x, y, full);
            asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(full), "r"(bytes)
                         : "memory");
        }
        __syncwarp();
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
            asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16, %2;" ::"r"(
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
    // A constant. Kernels that never share get to their first load 0.15 us sooner.
    const bool may_share;
    StageCursor at = {};
    int ragged_lines = -1; // Of a ragged side, those that the tile needs.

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
        Series series(stages, maps, warp, corner, may_share);
        const hopper_side &side = stages.layout.sides[warp / 2];
        if (ragged_lines >= 0 && side.is_ragged) series.shorten(side, warp / 2, ragged_lines);
        return series;
    }

    __device__ void copy_boxes(const Series &series, int step) const {
        series.copy(step, at.slot * stages.layout.stage_bytes,
                    shared_address(&stages.barriers().full[at.slot]));
    }

    // Calls `ready` just before the first load, with all else worked out.
    template <bool MAY_SHIFT, class Ready>
    __device__ void feed(const Series &series, Corner corner, int step, int end, Ready ready) {
        if (MAY_SHIFT && has_run()) {
            const bool has_series = Series::is_taken(stages, warp);
            Run run(stages, warp, corner, step);
            ready();
#pragma unroll 1
            for (; step < end; step++, stages.advance(at)) {
                stages.wait_empty(at);
                if (has_series && series.takes(at.slot)) copy_boxes(series, step);
                run.copy(stages, at);
            }
            return;
        }
        ready();
#pragma unroll 1
        for (; step < end; step++, stages.advance(at)) {
            if (!series.takes(at.slot)) continue;
            stages.wait_empty(at);
            copy_boxes(series, step);
        }
    }

    template <bool MAY_SHIFT> __device__ void feed(Corner corner, int step, int end) {
        feed<MAY_SHIFT>(series_at(corner).of_lane(0), corner, step, end, [] {});
    }

    // A block must not exit while a neighbour may still arrive at its barriers, so it waits until all
    // have emptied every stage. The cluster's barrier would need a release for that, which takes 0.6 us.
    __device__ void finish() {
        asm volatile("cp.async.wait_all;" ::: "memory");
        if (!may_share || !stages.layout.sharing || !has_lines()) return;
#pragma unroll 1
        for (int left = stages.layout.count; left > 0; left--, stages.advance(at))
            stages.wait_empty(at);
    }
};

__device__ inline void prefetch_map(const Stages &stages, const hopper_maps &maps, int which) {
    const hopper_side &side = stages.layout.sides[which];
    if (!side.series || !is_elected()) return;
    prefetch_tensor_map(&maps.sides[which]);
    if (side.trimmed_run == 1 || side.is_ragged || side.narrowed_bytes)
        prefetch_tensor_map(&maps.sides[HOPPER_SIDES + which]);
}

} // namespace hopper

#endif
