// The ways in which a warp hands its patches to the copy engine, and goes on (hopper_store).
//
// A lone warp takes some five cycles for an instruction and thirty for a branch, so a sender works out for a
// whole tile what it can. `send` takes the patches of some rows from left to right.
#ifndef WEFT_CUDA_HOPPER_HALF_SENDERS_CUH
#define WEFT_CUDA_HOPPER_HALF_SENDERS_CUH

#include "cuda/hopper/half_store.cuh"

namespace hopper {

// Until the copy engine has read all that the warp has sent.
__device__ inline void wait_for_senders() {
    ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
    __syncwarp();
}

struct Sender {
    const hopper_half_output &output;
    const Portion &portion;
    char *memory;
    const CUtensorMap *map;
    const bool to_bf16 = held(output.d.type == WEFT_BF16);
};

// Stands for the warp's own stores.
struct NoSender : Sender {
    static constexpr bool SENDS = false;

    __device__ static void send(const PatchStore &patch, const PatchValues &y) {
        patch.store(y);
    }
};

struct BoxSender : Sender {
    static constexpr bool SENDS = true;
    // The copy engine stops only at D's edges, so a patch past these is stored by hand.
    const int last_row = portion.end_row == output.m ? INT32_MAX : portion.end_row - WARP_ROWS;
    const int last_column =
        portion.end_column == output.columns ? INT32_MAX : portion.end_column - chunk_width(output);
    const int head = output.d.head_stride ? portion.head : 0,
              batch = output.d.batch_stride ? portion.batch : 0;
    const uint32_t all_bytes = output.staging.boxes * sizeof(PatchBox);
    const uint32_t lane_piece =
        held((char *)&((PatchBox *)memory)->at(lane_index() % WARP_ROWS, lane_index() / WARP_ROWS) - memory);
    uint32_t used_bytes = all_bytes;

    __device__ void send(const PatchStore &patch, const PatchValues &y) {
        PatchStore::Pairs pairs;
        patch.round(y, to_bf16, pairs);
        if (used_bytes == all_bytes) wait_for_senders(), used_bytes = 0;
        char *box = memory + used_bytes;
        used_bytes += sizeof(PatchBox);
#pragma unroll
        for (int i = 0; i < HALF_VALUES; i += 4)
            store_matrices(box + (lane_piece ^ i / 2 * HOPPER_PIECE_BYTES),
                           {pairs[i], pairs[i + 1], pairs[i + 2], pairs[i + 3]});
        fence_for_async_reads();
        __syncwarp();
        if (__builtin_expect(patch.row > last_row || patch.column > last_column, false)) {
            patch.store_box_by_hand(*(PatchBox *)box);
        } else {
            const int32_t corner[] = {patch.column, patch.row, head, batch};
            if (is_elected())
                ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, map, corner, box);
            ptx::cp_async_bulk_commit_group();
        }
        __syncwarp();
    }
};

// The tile's rows gather in shared memory, each as far into a piece as it is in D.
struct RowSender : Sender {
    static constexpr bool SENDS = true;
    static constexpr int SECTOR = SECTOR_PIECES * HOPPER_PIECE_BYTES;
    const int pitch = output.staging.pitch, width = chunk_width(output);
    const int64_t stride = output.d.row_stride * sizeof(uint16_t);
    const uint64_t corner =
        output.d.address +
        (matrix_start(output.d, portion.batch, portion.head) + portion.first_column) * sizeof(uint16_t);
    // Patches start eight rows apart or more, which leaves this as it is.
    char *const rows = memory + (corner + portion.row * stride) % HOPPER_PIECE_BYTES;
    const int lane_place = held(lane_index() / 4 * pitch + (Patch::lane_place() - portion.first_column) * 2);

    // `edge` has the first byte and, in its upper half, the end of the lane's own span's edge.
    template <int AT_ONCE> __device__ void store_edges(char *to, int edge, int spans) const {
        const int own = lane_index() % WARP_ROWS;
#pragma unroll 1
        for (int span = 0; span < spans; span += AT_ONCE) {
            int places[AT_ONCE];
            uint16_t codes[AT_ONCE];
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++) {
                const int of_span = __shfl_sync(~0u, edge, span + i, WARP_ROWS),
                          at = (of_span & 0xffff) + 2 * own;
                places[i] = at < of_span >> 16 ? at : -1;
                codes[i] = *(const uint16_t *)(rows + (places[i] < 0 ? 0 : (span + i) * pitch + at));
            }
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++, to += stride)
                store_code_if(places[i] >= 0, (uint16_t *)(to + places[i]), codes[i]);
        }
    }

    // A span is a row, or a run of them. Its whole sectors go by the copy engine, and then half of the lanes
    // take what is before them and half what is after.
    __device__ void send_rows(int row) const {
        const int lane = lane_index(), own = lane % WARP_ROWS, count = min(WARP_ROWS, portion.end_row - row);
        const bool is_run = output.staging.store == HOPPER_STORE_RUN;
        const bool shares_first = output.staging.overlap && portion.first_column,
                   shares_last = output.staging.overlap && portion.end_column < output.columns;
        const int spans = is_run ? 1 : count,
                  bytes = is_run ? count * pitch : (portion.end_column - portion.first_column) * 2;
        char *to = (char *)(corner + row * stride);
        const int first = min(bytes, (int)(-(uintptr_t)(to + own * stride) % SECTOR));
        const int whole = shares_last ? bytes - SECTOR : (bytes - first) & -SECTOR;
        fence_for_async_reads();
        __syncwarp();
        if (lane < spans && whole)
            ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, to + own * stride + first,
                               rows + own * pitch + first, whole);
        ptx::cp_async_bulk_commit_group();
        __syncwarp();
        if (shares_first && shares_last) return;
        const bool is_before = lane < WARP_ROWS;
        const int begin = is_before ? 0 : first + whole,
                  end = is_before ? (shares_first ? 0 : first) : (shares_last ? 0 : bytes);
        const int edge = own < spans ? begin | end << 16 : 0;
        is_run ? store_edges<1>(to, edge, 1) : store_edges<WARP_ROWS / 2>(to, edge, spans);
    }

    __device__ void send(const PatchStore &patch, const PatchValues &y) const {
        PatchStore::Pairs pairs;
        patch.round(y, to_bf16, pairs);
        if (patch.column == portion.first_column) wait_for_senders();
        uint16_t *upper = (uint16_t *)(rows + lane_place) + patch.column,
                 *lower = (uint16_t *)((char *)upper + 8 * pitch);
        const int left = portion.end_column - patch.column;
        const auto put = [&](int first, int end, int places) {
#pragma unroll
            for (int i = first; i < end; i++)
                if (Patch::place_of(i) < places)
                    (Patch::row_of(i) ? lower : upper)[Patch::place_of(i)] = pairs[i / 2] >> i % 2 * 16;
        };
        const int columns = min(left, width), places = columns - Patch::lane_place();
        if (columns == HOPPER_CHUNK) {
            put(0, CHUNK_VALUES, HOPPER_CHUNK);
        } else {
            put(0, CHUNK_VALUES / 4, places);
            if (columns > HOPPER_CHUNK / 4) put(CHUNK_VALUES / 4, CHUNK_VALUES, places);
        }
        if (left <= width) send_rows(patch.row);
    }
};

} // namespace hopper

#endif
