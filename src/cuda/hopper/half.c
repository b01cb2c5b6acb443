#include "cuda/hopper/half.h"

#include <stdlib.h>

// The solvers take operands at any alignment, but one that they pack must fit in scratch whole. The other
// fits have the planner stage A, B or both, which it can do in panels. Bit 1 << slot of the fit says which.
const char *const HOPPER_HALF_FITS[] = {"least", "aligned-a", "aligned-b", "aligned", NULL};

enum { A = HOPPER_SHARE_A, B = HOPPER_SHARE_B };
const setting_choice HOPPER_PAIR_SHARES[] = {{"none", 0}, {"a", A}, {"b", B}, {0}};
const setting_choice HOPPER_SHARES[] = {{"none", 0},        {"a", A},           {"b", B},
                                        {"ab", A + B},      {"a4", 2 * A},      {"b4", 2 * B},
                                        {"a4b", 2 * A + B}, {"ab4", A + 2 * B}, {0}};

enum { VALUE_BYTES = 2, PIECE_VALUES = HOPPER_PIECE_BYTES / VALUE_BYTES };

static bool is_half(int type) {
    return type == WEFT_F16 || type == WEFT_BF16;
}

static const char *why_not(const problem *p, const device_model *model) {
    if (model->architecture != 90) return "it runs on compute capability 9.0 alone";
    int type = p->operands[SLOT_A].type;
    if (p->routine != ROUTINE_MATMUL || p->arithmetic != ARITHMETIC_F32 || !is_half(type) ||
        p->operands[SLOT_B].type != type)
        return "it multiplies two matrices of f16, or two of bf16";
    if (scale_runs_along_k(p, SLOT_SCALE_A) || scale_runs_along_k(p, SLOT_SCALE_B))
        return "an input times scales that change along k needs more than 16 bits";
    return NULL;
}

// It must not ask about m or the strides, or an invariant problem's bits would depend on them.
static bool fuses_epilogue(const problem *p) {
    const uint32_t fused = 1U << SLOT_A | 1U << SLOT_B | 1U << SLOT_C | 1U << SLOT_D | 1U << SLOT_BIAS;
    if (!has_only(p, fused | 1U << SLOT_OFFSETS) || p->triangle) return false;
    for (slot which = SLOT_C; which <= SLOT_BIAS; which++)
        if (has(p, which) && !is_half(p->operands[which].type) && p->operands[which].type != WEFT_F32)
            return false;
    if (p->activation > WEFT_RELU && !is_half(p->operands[SLOT_D].type)) return false;
    return !hopper_gates_in_halves(p) || p->n / 2 % PIECE_VALUES == 0;
}

// Only an invariant problem has no other solver to turn to.
const char *hopper_why_not_staged(const problem *p, slot which) {
    const double small_bytes = 4 << 20;
    double bytes = hopper_value_bytes(p) * (double)(which == SLOT_A ? p->m : p->n) * (double)p->k;
    return !p->invariant && bytes < small_bytes
               ? "this fit would stage a small operand, which the kernel packs faster"
               : NULL;
}

const char *hopper_half_needs(const problem *p, const device_model *model, int fit, needs *n) {
    // Places are 32-bit numbers, and the copy engine's strides are below 2^40 bytes.
    *n = (needs){
        .epilogue = fuses_epilogue(p), .heads = true, .max_size = 1 << 29, .max_ld_bytes = (int64_t)1 << 39};
    for (slot which = SLOT_A; which <= SLOT_B; which++) {
        n->operands[which] = (operand_need){.type = p->operands[SLOT_A].type,
                                            .order = ORDER_EITHER,
                                            .alignment = fit >> which & 1 ? HOPPER_PIECE_BYTES : 0,
                                            .no_broadcast = true};
    }
    const char *declined = why_not(p, model);
    for (slot which = SLOT_A; which <= SLOT_B && !declined; which++) {
        if (!(fit >> which & 1)) continue;
        if (operand_alignment(&p->operands[which]) >= HOPPER_PIECE_BYTES)
            return "this fit would stage an operand that is aligned already";
        if (!p->groups) declined = hopper_why_not_staged(p, which);
    }
    return declined;
}

bool hopper_half_is_invariant(const problem *p, const device_model *model) {
    return !why_not(p, model) && !p->groups;
}

// Few rows need slices to keep enough SMs busy, and many rows are fastest with none. Changing this changes
// bits.
int hopper_invariant_slices(int64_t n, int64_t k) {
    enum { ENOUGH_TILES = 64, WANTED_BLOCKS = 128, FEWEST_STEPS = 8 };
    int64_t tiles = divide_up(n, HOPPER_DECODE_WEIGHTS), steps = hopper_half_steps(k);
    if (tiles < 1 || tiles >= ENOUGH_TILES || steps < FEWEST_STEPS) return 1;
    int64_t slices =
        larger(1, smaller(smaller(WANTED_BLOCKS / tiles, HOPPER_MAX_SLICES), steps / FEWEST_STEPS));
    return (int)divide_up(steps, larger(1, divide_up(steps, slices))); // None is left empty.
}

// A smooth activation is z times the sigmoid of z P(z^2). For the erf form, P is fitted up to |z| = 6.
static void set_weight(hopper_half_output *output) {
    static const struct {
        float cap;
        double terms[HOPPER_WEIGHT_TERMS];
    } WEIGHTS[] = {
        [WEFT_GELU_ERF] = {36, {3.94053229e-7, -1.6450575e-5, -5.1226159e-4, 0.0733651164, 1.59552743}},
        [WEFT_GELU_TANH] = {1000, {0, 0, 0, 0.0713548163, 1.59576912}},
        [WEFT_SILU] = {0, {0, 0, 0, 0, 1}},
    };
    output->weight_cap = WEIGHTS[output->activation].cap;
    for (int i = 0; i < HOPPER_WEIGHT_TERMS; i++)
        output->weight_terms[i] = (float)(WEIGHTS[output->activation].terms[i] / 2);
}

bool hopper_comes_in_runs(const operand *o, int64_t columns, int64_t run) {
    return o->col_stride == 1 && o->address % (uint64_t)bytes_of(o->type, run) == 0 &&
           (columns | o->row_stride | o->batch_stride | o->head_stride) % run == 0;
}

hopper_half_output hopper_half_output_of(const problem *core) {
    const operand *c = &core->operands[SLOT_C], *d = &core->operands[SLOT_D];
    bool in_halves = hopper_gates_in_halves(core);
    hopper_half_output output = {.d = *d,
                                 .c = *c,
                                 .bias = core->operands[SLOT_BIAS],
                                 .alpha = (float)core->alpha.real,
                                 .beta = (float)core->beta.real,
                                 .m = (int32_t)core->m,
                                 .columns = (int32_t)output_cols(core),
                                 .activation = core->activation,
                                 .gate = core->gate};
    hopper_half_offsets(core, output.half_offsets);
    for (int half = 0; half < 2; half++)
        output.half_limits[half] = in_halves ? output.half_offsets[half] + output.columns : (int32_t)core->n;
    set_weight(&output);
    output.c_in_pairs = is_half(c->type) && hopper_comes_in_runs(c, in_halves ? output.columns : core->n, 2);
    output.d_in_pairs = d->type == WEFT_F32 && hopper_comes_in_runs(d, output.columns, 2);
    output.d_in_pieces = is_half(d->type) && hopper_comes_in_runs(d, output.columns, PIECE_VALUES);
    output.staging = (hopper_staging){.bytes = HOPPER_LEAST_STAGING_BYTES, .c_offset = -1};
    output.staging.store = output.d_in_pieces                       ? HOPPER_STORE_ALIGNED
                           : output.d_in_pairs                      ? HOPPER_STORE_PAIRS
                           : is_half(d->type) && d->col_stride == 1 ? HOPPER_STORE_SHIFTED
                                                                    : HOPPER_STORE_SINGLY;
    return output;
}

weft_status hopper_half_load(const queue *q, cuda_module *module, const char *name, const offer *o,
                             void **state) {
    extern const unsigned char hopper_half_pack[];
    static cuda_module pack = {.image = hopper_half_pack};
    hopper_half_kernels kernels = {0};
    TRY(cuda_load_kernel(cuda_of(q), module, name, HOPPER_MAX_SHARED_BYTES, &kernels.matmul));
    if (o->estimate.scratch) TRY(cuda_load_kernel(cuda_of(q), &pack, "weft_hopper_pack", 0, &kernels.pack));
    *state = malloc(sizeof kernels);
    if (!*state) return OUT_OF_HOST_MEMORY();
    memcpy(*state, &kernels, sizeof kernels);
    return WEFT_OK;
}

void hopper_half_release(device *on, void *state) {
    (void)on;
    free(state);
}
