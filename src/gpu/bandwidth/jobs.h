// What the host tells the bandwidth kernels, besides the problem. A job holds no operand's address, so a plan
// makes it once.
#ifndef WEFT_GPU_BANDWIDTH_JOBS_H
#define WEFT_GPU_BANDWIDTH_JOBS_H

#include "core/problem.h"

// Memory moves in aligned units of this size.
enum { UNIT_BYTES = 16 };
// An H100 copies a sector that is not as aligned in shared memory a quarter more slowly.
enum { SECTOR_BYTES = 32 };

enum { MAX_BLOCK_THREADS = 256 };

// Divides by a multiplication, which is exact while the dividend times the value is under 2^31.
typedef struct divisor {
    uint32_t value, reciprocal;
} divisor;

// Every job starts with this. A sum that is shared among blocks has a partial result for each slice. Those go
// by mail (mail.h) to other blocks of the launch, or through scratch to a second kernel.
typedef struct slicing {
    uint64_t partials;
    uint64_t tag; // Of this launch's letters, which no other launch has. 0 if it posts none.
    int32_t slices;
    int16_t early_blocks, early_rounds; // The first blocks prefetch this much before they may read.
    int16_t holds_back_next;            // The next kernel may not start before this one ends.
    int16_t is_plain; // D has the inputs' type, and the epilogue is only host scalars and a C of that type.
} slicing;

enum { MAILBOXES = 64 };                        // A tag's last digit, in this base, names its own.
enum { MOST_LETTERS = 2048, LETTER_BYTES = 8 }; // Of a launch, and what one carries.

// ---- Chunks: boxes of a problem that pass through shared memory ----

typedef struct chunk_size {
    int32_t batches, m, n, k;
} chunk_size;

enum { BOX_BATCH, BOX_ROW, BOX_COL, BOX_AXES };

// A box is sheets of lines, and a line is one run of memory. Each axis of an operand belongs to one level.
typedef enum box_level { LEVEL_RUN, LEVEL_LINE, LEVEL_SHEET } box_level;

// An operand's part of a chunk, in bytes. Its strides in global memory and its steps in shared memory agree
// modulo SECTOR_BYTES (for D, UNIT_BYTES), so whole units can be copied however the lines are aligned.
typedef struct box_layout {
    int64_t strides[BOX_AXES], jumps[BOX_AXES]; // To the next element, and to the next box.
    int64_t line_stride, sheet_skip; // A skip is what the next sheet adds to the next line's distance.
    int64_t span;                    // Of the whole operand.
    int32_t steps[BOX_AXES];
    int32_t line_step, line_padding, sheet_padding;
    int32_t offset, stage_step; // Where it is. The step is 0 if every chunk has the same box.
    int32_t units;              // 0 if there is nothing to copy.
    divisor line_units, sheet_lines;
    uint8_t levels[BOX_AXES];
    uint8_t is_contiguous; // In global memory.
} box_layout;

// The outputs of one worker: X(name, rows, columns, kind), with rows and columns for each thread.
// A worker is a thread, or on the tensor cores a warp of 8 x 4 threads.
#define WORKER_TILES(X)                                                                                      \
    X(TILE_1X1, 1, 1, BY_THREAD)                                                                             \
    X(TILE_4X1, 4, 1, BY_THREAD)                                                                             \
    X(TILE_1X4, 1, 4, BY_THREAD)                                                                             \
    X(TILE_2X2, 2, 2, BY_THREAD)                                                                             \
    X(TILE_4X2, 4, 2, BY_THREAD)                                                                             \
    X(TILE_4X4, 4, 4, BY_THREAD)                                                                             \
    X(TILE_8X4, 8, 4, BY_THREAD)                                                                             \
    X(TILE_WARP_16X8, 2, 2, BY_WARP)                                                                         \
    X(TILE_WARP_16X16, 2, 4, BY_WARP)                                                                        \
    X(TILE_WARP_32X16, 4, 4, BY_WARP)                                                                        \
    X(TILE_WARP_32X32, 4, 8, BY_WARP)                                                                        \
    X(TILE_MAP, 4, 2, BY_COPY)

typedef enum tile_kind { BY_THREAD, BY_WARP, BY_COPY } tile_kind;

#define TILE_NAME(name, rows, cols, kind) name,
typedef enum worker_tile { WORKER_TILES(TILE_NAME) WORKER_TILE_COUNT } worker_tile;
#undef TILE_NAME

enum { WARP_ROWS = 8, WARP_COLS = 4, WARP_THREADS = WARP_ROWS * WARP_COLS };
// The terms that the tensor cores take at once. They multiply every type of over 16 bits in f64.
#define WARP_TERMS(type) ((type) <= WEFT_BF16 ? 16 : 4)

// The sums that a thread has registers for.
#define MOST_SUMS(type) ((type) == WEFT_C64 ? 8 : (type) <= WEFT_F32 ? 32 : 16)
// Each type is compiled with only the tiles that it can use.
#define HAS_TILE(type, outputs, kind)                                                                        \
    ((kind) == BY_WARP ? (type) <= WEFT_BF16 || (outputs) <= ((type) == WEFT_C64 ? 8 : 16)                   \
                       : (outputs) <= ((type) <= WEFT_BF16 ? 16 : MOST_SUMS(type)) &&                        \
                             ((outputs) != 8 || (kind) == BY_COPY || (type) == WEFT_C64))

typedef struct chunk_job {
    struct slicing slicing;
    chunk_size size, last_size, cuts;
    int32_t output_boxes;
    divisor tiles_m, tiles_n;
    divisor splits; // Workers that share each tile's terms.
    int32_t tile;
    box_layout boxes[SLOT_D + 1];
} chunk_job;

// The outputs for each block that adds up slices: as many as leave a thread about eight slices.
INLINE int combined_outputs(int slices) {
    return slices > 256 ? 4 : slices > 64 ? 8 : slices > 16 ? 32 : 128;
}

// ---- Groups: square tiles of runs of rows ----

// A step has this many bytes of each line, in the arithmetic's type. Its terms lie a pitch apart in shared
// memory.
enum { GROUP_TILE = 64, GROUP_PITCH = GROUP_TILE + 4, GROUP_STEP_BYTES = 128 };
enum { GROUP_SIDE_BYTES = GROUP_PITCH * GROUP_STEP_BYTES };

enum { GROUP_BAND_SLOTS = 8 };

// On the tensor cores a tile has a SIZE of 32, 64 or 128 columns, and all warps together cover a square round
// of it at a time. Complex sums take twice the registers.
enum { GROUP_ROUND = 32 };
#define GROUP_TENSOR_ROWS(type, size) ((type) >= WEFT_C32 && (size) > 32 ? (size) / 2 : (size))
#define GROUP_STAGES(size) ((size) == 32 ? 8 : 4)
// A step of some lines, with the padding for lying along k or across it.
#define GROUP_RING_SIDE_BYTES(element_bytes, lines)                                                          \
    ((lines) * (GROUP_STEP_BYTES + ((element_bytes) > 8 ? 64 : 32)))

typedef struct group_job {
    struct slicing slicing;
    uint64_t fault_address;
    int64_t slots, tile_columns;
    int32_t only_scales; // The epilogue is alpha alone, into the inputs' type.
} group_job;

// ---- Lines: the rows or the columns of a matrix, whichever are dense ----

enum { LINES_AT_ONCE = 4 };
// Past this an outer product's loads of the vectors cost more than chunks do.
#define MOST_OUTER_TERMS(type) ((type) <= WEFT_BF16 ? 1 : (type) == WEFT_F64 || (type) == WEFT_C64 ? 6 : 2)

typedef struct line_job {
    struct slicing slicing;
    int64_t lines, length;
    int64_t line_bytes, span;        // From one line to the next, and of the whole operand.
    int64_t along_step, across_step; // In bytes, of the vector that runs along the lines, or across them.
    int64_t line_units, stacks;      // What covers a line, and the threads that cover all lines at one unit.
    int32_t period;                  // Lines that are this far apart start at the same place in a unit.
    int32_t is_shifted;              // Some lines start inside a unit.
    int32_t matrix;                  // SLOT_A or SLOT_B.
    divisor width;                   // A block's threads along the lines,
    int32_t height;                  // and across them.
    int32_t box_outputs;
    uint32_t boxes; // Of one batch.
} line_job;

// ---- Tiles that a warp makes by itself ----

enum { WARP_TILE_BLOCKS = 4, WARP_KERNEL_THREADS = 128, WARP_KERNEL_BLOCKS = 3 };

// The operand that gives the tiles their rows, or their columns. Steps are in bytes.
typedef struct warp_side {
    int64_t lines, tiles, line_step, term_step;
    int32_t tile_lines, operand;
    int64_t output_step;
} warp_side;

typedef struct warp_job {
    struct slicing slicing;
    warp_side rows, cols;
    int64_t batch_step; // Of the outputs.
    int64_t slice_terms, slice_bytes;
} warp_job;

// ---- Vectors ----

// What a thread has in flight from each operand: units where it is dense and aligned, and else elements.
enum { MAP_UNITS = 2, REDUCE_UNITS = 4 };
#define ELEMENTS_AT_ONCE(elements_in_units) ((elements_in_units) < 8 ? (elements_in_units) : 8)

enum { MOST_SLICES = 3 * MAX_BLOCK_THREADS }; // Of a reduction.

typedef struct vector_job {
    struct slicing slicing;
    int32_t span;            // The elements that a block takes at a time.
    int32_t sector_elements; // Or 1, where they are further apart.
    int32_t is_packed;
    int32_t has_device_scalars;
    int32_t keeps_bits; // A copy or a swap.
} vector_job;

#endif
