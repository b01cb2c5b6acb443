// f32 tiles of any alignment in shared memory: how they get there, and how they are read back.
// f32_params.h explains planes and shifts. A warp works within one plane where it can, so it has one shift.
#ifndef WEFT_CUDA_HOPPER_F32_TILES_CUH
#define WEFT_CUDA_HOPPER_F32_TILES_CUH

#include "cuda/hopper/f32_exact.cuh"

#ifndef HAS_GROUPS
#define HAS_GROUPS 0
#endif

namespace hopper {

constexpr int STEP = HOPPER_F32_STEP, PLANES = HOPPER_F32_PLANES, CHUNK = HOPPER_F32_CHUNK;
constexpr int BLOCK_ROWS = HOPPER_F32_TILE_ROWS, HALF_ROWS = BLOCK_ROWS / 2;
constexpr int A_ROWS = BLOCK_ROWS / VALUES, HALF_A_ROWS = A_ROWS / 2; // The rows of A that make them.
constexpr int PLANE_LINES = STEP / VALUES / PLANES; // Of one step, where lines run across k.

// One step of ROWS rows of an operand, in either layout. The spare chunk of each line takes what the shift
// pushes out, and keeps neighbouring lines in different banks. A plane along k with no shift is swizzled
// instead, which halves its requests to L2.
template <int ROWS> union alignas(1024) RawTile {
    float along_k[PLANES][ROWS / PLANES][STEP + CHUNK];
    Element across_k[PLANES][PLANE_LINES][ROWS + CHUNK];
};

// For a whole warp. The shuffles tell the compiler that all lanes have the same.
__device__ inline hopper_f32_group_tile group_tile_at(const hopper_f32_params &params, uint32_t index) {
    follow_previous_kernel();
    const int4 listed =
        __ldcg((const int4 *)params.group_tiles + hopper_tile_at(&params.schedule, index).column);
    const auto same = [](int value) { return __shfl_sync(~0u, value, 0); };
    return {same(listed.x), same(listed.y), same(listed.z), same(listed.w)};
}

__device__ inline hopper_tile tile_at(const hopper_f32_params &params, uint32_t index) {
    const hopper_tile tile = hopper_tile_at(&params.schedule, index);
    if (!HAS_GROUPS) return tile;
    const hopper_f32_group_tile listed = group_tile_at(params, index);
    return {tile.row, (uint32_t)listed.tile, (uint32_t)listed.group, 0};
}

__device__ inline const float *matrix_of(const hopper_f32_operand &operand, hopper_tile tile) {
    return (const float *)operand.address + tile.batch * operand.batch_stride +
           tile.head * operand.head_stride;
}

__device__ inline int64_t row_stride_of(const hopper_f32_operand &operand) {
    return operand.k_major ? operand.line_stride : VALUES;
}

__device__ inline int64_t element_stride_of(const hopper_f32_operand &operand) {
    return operand.k_major ? VALUES : operand.line_stride;
}

// Batches and tiles start at multiples of four values, so they all have the same shifts.
__device__ inline int shift_of(const hopper_f32_operand &operand, int plane) {
    return ((uint32_t)operand.address / 4 + plane * (uint32_t)operand.line_stride) % CHUNK;
}

__device__ inline bool has_shifts(const hopper_f32_operand &operand) {
    return shift_of(operand, 0) | shift_of(operand, 1);
}

// A warp's copies of one plane of a tile's rows. What lies outside the matrix comes as zeros.
template <int ROWS> struct PlaneCopier {
    const CUtensorMap &map;
    bool k_major;
    uint32_t offset, bytes, row, head, batch;

    __device__ PlaneCopier(const hopper_f32_operand &operand, const CUtensorMap *maps, int plane,
                           hopper_tile tile, uint32_t first_row)
        : map(maps[plane]), k_major(operand.k_major), row(k_major ? first_row / PLANES : first_row),
          head(operand.head_stride ? tile.head : 0), batch(operand.batch_stride ? tile.batch : 0) {
        const uint32_t room = k_major ? sizeof RawTile<ROWS>::along_k[0] : sizeof RawTile<ROWS>::across_k[0];
        offset = plane * room;
        bytes = k_major && !shift_of(operand, plane) ? ROWS / PLANES * STEP * sizeof(float) : room;
    }

    // For one lane.
    __device__ void copy(uint32_t step, RawTile<ROWS> &to, uint64_t *barrier) const {
        const int32_t place[4] = {(int32_t)(k_major ? step * STEP : row),
                                  (int32_t)(k_major ? row : step * PLANE_LINES), (int32_t)head,
                                  (int32_t)batch};
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, (char *)&to + offset, &map, place,
                                  barrier);
    }
};

// Reads a plane whose lines run along k. Of each eight lines, lane 4g + t takes the values at k = 8t + i of
// the g-th. Single loads would have bank conflicts, so it loads two chunks and the pair beside them, and the
// shift picks among registers.
template <int ROWS, bool MAY_SHIFT> struct ReaderAlongK {
    struct Loaded {
        float4 chunks[2];
        float2 pair;
    };
    int shift;
    uint32_t first_chunk, second_chunk, eight_lines; // In bytes.

    __device__ ReaderAlongK(const hopper_f32_operand &operand, int plane, int first_line)
        : shift(MAY_SHIFT ? shift_of(operand, plane) : 0) {
        const uint32_t lane = lane_index(), pitch = (shift ? STEP + CHUNK : STEP) * sizeof(float);
        const uint32_t own = plane * sizeof RawTile<ROWS>::along_k[0] + (first_line + lane / 4) * pitch +
                             lane % 4 * sizeof Octet::scaled;
        first_chunk = shift == 0 ? own ^ (own >> 3 & 0x70) : shift == 3 ? own + 16 : own;
        second_chunk = shift == 0 ? first_chunk ^ 16 : first_chunk + 16;
        eight_lines = 8 * pitch;
    }

    template <int COUNT>
    __device__ void load(Loaded (&loaded)[COUNT], const RawTile<ROWS> &tile, int first_octet = 0) const {
#pragma unroll
        for (int octet = 0; octet < COUNT; octet++) {
            const char *lines = (const char *)&tile + (first_octet + octet) * eight_lines;
            loaded[octet].chunks[0] = *(const float4 *)(lines + first_chunk);
            loaded[octet].chunks[1] = *(const float4 *)(lines + second_chunk);
            const char *beside =
                (const char *)&tile.along_k[0][8 * (first_octet + octet)] + (shift == 3 ? -8 : 32);
            loaded[octet].pair = shift ? *(const float2 *)(beside + first_chunk) : float2{};
        }
    }

    // The octet starts FIRST values into the chunks.
    template <int FIRST, int COUNT>
    __device__ static void take_from(Octet (&octets)[COUNT], const Loaded (&loaded)[COUNT]) {
#pragma unroll
        for (int i = 0; i < COUNT * 8; i++) {
            const Loaded &from = loaded[i / 8];
            const int at = FIRST + i % 8;
            const float value = at == 8            ? from.pair.x
                                : at < 0 || at > 8 ? from.pair.y
                                                   : (&from.chunks[at / CHUNK].x)[at % CHUNK];
            octets[i / 8].set(i % 8, value);
        }
    }

    template <int COUNT> __device__ void take(Octet (&octets)[COUNT], const Loaded (&loaded)[COUNT]) const {
        if constexpr (IS_COMPLEX)
            shift == 0 ? take_from<0>(octets, loaded) : take_from<2>(octets, loaded);
        else if (shift < 2)
            shift == 0 ? take_from<0>(octets, loaded) : take_from<1>(octets, loaded);
        else
            shift == 2 ? take_from<2>(octets, loaded) : take_from<-1>(octets, loaded);
    }
};

// These two give lane 4g + t of a multiplier warp the eight values from 8t on of each of its rows. The warp's
// rows are a plane's where lines are rows, and adjacent otherwise.
template <bool MAY_SHIFT> struct RowsAlongK : ReaderAlongK<A_ROWS, MAY_SHIFT> {
    __device__ RowsAlongK(const hopper_f32_operand &a, int half, int warp)
        : ReaderAlongK<A_ROWS, MAY_SHIFT>(a, warp, half * HALF_A_ROWS / PLANES) {
        this->first_chunk = held(this->first_chunk), this->second_chunk = held(this->second_chunk);
    }
};

struct RowsAcrossK {
    static constexpr int ELEMENTS = 8 / VALUES;
    using Loaded = Element[ELEMENTS];
    uint32_t own[PLANES]; // In bytes.

    __device__ RowsAcrossK(const hopper_f32_operand &a, int half, int warp) {
        const uint32_t lane = lane_index(), row = half * HALF_A_ROWS + warp * 8 * LANE_ROWS + lane / 4;
        const uint32_t first = lane % 4 * (ELEMENTS / PLANES) * (A_ROWS + CHUNK) + row;
#pragma unroll
        for (int plane = 0; plane < PLANES; plane++)
            own[plane] = held((first * VALUES + shift_of(a, plane)) * sizeof(float));
    }

    __device__ void load(Loaded (&loaded)[LANE_ROWS], const RawTile<A_ROWS> &tile) const {
#pragma unroll
        for (int i = 0; i < LANE_ROWS * ELEMENTS; i++) {
            const int h = i / ELEMENTS, element = i % ELEMENTS, plane = i % PLANES;
            loaded[h][element] =
                *(const Element *)((const char *)&tile.across_k[plane][element / PLANES][8 * h] + own[plane]);
        }
    }

    __device__ void take(Octet (&rows)[LANE_ROWS], const Loaded (&loaded)[LANE_ROWS]) const {
#pragma unroll
        for (int i = 0; i < LANE_ROWS * 8; i++)
            rows[i / 8].set(i % 8, value_of(loaded[i / 8][i % 8 / VALUES], i % VALUES));
    }
};

// A lane's two rows of sums, within its warpgroup's half of the tile.
struct LaneRows {
    int first, apart;

    __device__ LaneRows(bool k_major, int warp) {
        const int g = held(lane_index()) / 4; // Else ptxas keeps all that follows in registers throughout.
        first = (k_major ? g * PLANES + warp : warp * 8 * LANE_ROWS + g) * VALUES;
        apart = IS_COMPLEX ? 1 : k_major ? 8 * PLANES : 8;
    }
    __device__ int operator[](int h) const {
        return first + h * apart;
    }
};

// A warp splits one plane of a step of B. A lane has one octet for each 32 columns.
template <int N, bool K_MAJOR, bool MAY_SHIFT = true>
__device__ inline void split_plane_of_b(PartsOfB<N, ExactProducts<N>::PARTS> &to, const RawTile<N> &tile,
                                        const hopper_f32_operand &b, int plane) {
    using Split = ExactProducts<N>;
    constexpr int PARTS = Split::PARTS, OCTETS = N / 32, AT_ONCE = OCTETS == 4 ? 2 : OCTETS;
    const int lane = lane_index();
    const ReaderAlongK<N, MAY_SHIFT> along_k(b, plane, 0);
#pragma unroll
    for (int first = 0; first < OCTETS; first += AT_ONCE) {
        Octet octets[AT_ONCE];
#pragma unroll
        for (Octet &octet : octets)
            octet.scale_by(Split::INPUT_SCALE, b.conjugate);
        if constexpr (K_MAJOR) {
            typename ReaderAlongK<N, MAY_SHIFT>::Loaded loaded[AT_ONCE];
            along_k.load(loaded, tile, first);
            along_k.take(octets, loaded);
        } else {
            // The plane has the eight terms of one core matrix, and a lane takes one column of them.
            const int column = shift_of(b, plane) / VALUES + lane % 8 * 4 + lane / 8;
#pragma unroll
            for (int i = 0; i < AT_ONCE * 8; i++) {
                const Element element = tile.across_k[plane][i % 8 / VALUES][column + (first + i / 8) * 32];
                octets[i / 8].set_in_order(i % 8, value_of(element, i % VALUES));
            }
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            uint32_t pairs[PARTS][4];
            Split::split_b(octets[i], pairs);
#pragma unroll
            for (int part = 0; part < PARTS; part++) {
                auto *cores = &to.cores[part][4 * (first + i)];
                if constexpr (K_MAJOR)
                    store_matrices(&cores[plane][0][0] + lane, pairs[part]);
                else
                    cores[lane / 8][plane][lane % 8] = as_row(pairs[part]);
            }
        }
    }
}

} // namespace hopper

#endif
