// A patch is what a warp finishes at once: 16 rows of one chunk of columns, in the layout that wgmma leaves.
#ifndef WEFT_CUDA_HOPPER_PATCH_CUH
#define WEFT_CUDA_HOPPER_PATCH_CUH

#include "cuda/hopper/half_element.cuh"
#include "cuda/hopper/stages.cuh"
#include "cuda/hopper/wgmma.cuh"

namespace hopper {

constexpr int WARP_ROWS = HOPPER_PATCH_ROWS, CHUNK_VALUES = HOPPER_CHUNK * WARP_ROWS / WARP,
              HALF_VALUES = CHUNK_VALUES / 2;
constexpr int PIECE_VALUES = HOPPER_PIECE_BYTES / sizeof(uint16_t), SECTOR_PIECES = 2;
constexpr int SECTOR_VALUES = HOPPER_SECTOR_VALUES;

using PatchValues = float[CHUNK_VALUES];

// A row has the last sector of the chunk before, then the chunk, and a piece that keeps rows in different
// banks.
struct StagedChunk {
    uint4 rows[WARP_ROWS][SECTOR_PIECES + HOPPER_CHUNK / PIECE_VALUES + 1];
};

static_assert(sizeof(StagedChunk) <= HOPPER_LEAST_STAGING_BYTES);

// A patch of 16-bit values, swizzled as the copy engine has it.
struct PatchBox {
    uint4 pieces[WARP_ROWS][LINE_PIECES];

    __device__ uint4 &at(int row, int piece) {
        return pieces[row][piece ^ row % LINE_PIECES];
    }
};

// A patch of sums. No two lanes meet in a bank, whether they write it by rows or by columns.
struct PatchSums {
    float values[WARP_ROWS][HOPPER_CHUNK];

    __device__ float &at(int row, int place) {
        return values[row][place ^ (row + row / 4 % 2) % 4 * 8];
    }
    // Puts a lane's four sums of eight rows by 16 columns, which a swapped product has left.
    __device__ void put_swapped(int first_row, int first_place, const float *sums) {
#pragma unroll
        for (int i = 0; i < 4; i++)
            (&at(lane_index() % 4 * 2 + i % 2,
                 first_place + lane_index() / 4 + i / 2 * 8))[first_row * HOPPER_CHUNK] = sums[i];
    }
    __device__ float2 &pair(int i) {
        return (
            (float2 *)&at(lane_index() / 4,
                          i / 4 % 4 * 8 + lane_index() % 4 * 2))[i / 2 % 2 * 4 * HOPPER_CHUNK + i / 16 * 16];
    }
    __device__ void take(PatchValues &z) {
#pragma unroll
        for (int i = 0; i < CHUNK_VALUES; i += 2)
            z[i] = pair(i).x, z[i + 1] = pair(i).y;
        __syncwarp();
    }
};

// What one warpgroup has of a tile, in D's rows and columns.
struct Portion {
    int batch, head, row, end_row, first_column, end_column;

    __device__ bool is_empty() const {
        return row >= end_row || first_column >= end_column;
    }
};

struct Patch : Portion {
    using Values = PatchValues;

    const hopper_half_output &output;
    char *staging; // The warp's.
    int column;

    // Where the lane's i-th value is, relative to its first.
    __device__ static constexpr int row_of(int i) {
        return i / 2 % 2 * 8;
    }
    __device__ static constexpr int place_of(int i) {
        return i / 4 * 8 + i % 2;
    }
    __device__ int lane_row() const {
        return row + lane_index() / 4;
    }
    __device__ static int lane_place() {
        return lane_index() % 4 * 2;
    }
    __device__ StagedChunk &staged() const {
        return *(StagedChunk *)staging;
    }
    // A rolled loop can't index registers, so half of a lane's values take a turn in the chunk's shared
    // memory.
    __device__ float &spare(int i) const {
        return ((float *)&staged().rows[lane_index() / 2][SECTOR_PIECES])[lane_index() % 2 + 2 * i];
    }
};

} // namespace hopper

#endif
