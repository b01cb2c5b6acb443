// Cases in which results must agree to the bit: a row among any others, and a call whatever runs around it.
// Each scene's title spells its problem.
#include "check/scene.h"

#include <inttypes.h>
#include <stdlib.h>

enum { GPU_ROWS = 4096, FEW_ROWS = 70, STEADY_RUNS = 1000, FEW_RUNS = 2, MOST_GROUPS = 64 };

static bool is_full_size(const checker *c) {
    return c->machine->info.is_gpu && !c->quick && !c->skip;
}

static weft_view writable_view(const trial *t, slot which) {
    weft_view view = operand_view(&t->call, which, t->host_slots);
    view.buffer.read_only = false;
    return view;
}

static size_t row_bytes(const problem *p) {
    return (size_t)bytes_of(p->operands[SLOT_D].type, output_cols(p));
}

// Gives some of a trial's rows the groups that they have in the first trial, and drops from `d` those in
// none.
static weft_status keep_groups(const scene *s, const trial *t, int64_t first, weft_view *d) {
    int64_t offsets[MOST_GROUPS + 1] = {0}, groups = t->call.groups;
    for (int64_t i = 0; i <= groups; i++)
        offsets[i] = smaller(larger(s->trials[0].offsets[i] - first, 0), d->rows);
    *d = weft_block(*d, offsets[0], 0, offsets[groups] - offsets[0], d->cols);
    weft_view from = weft_rows(weft_host(offsets, sizeof offsets), WEFT_I64, 1, groups + 1);
    return weft_copy(s->context, &(weft_copy_args){.from = from, .to = writable_view(t, SLOT_OFFSETS)});
}

static weft_view spaced_rows(weft_view view, int64_t apart) {
    view.offset += (view.rows - 1) % apart * view.row_stride;
    view.rows = divide_up(view.rows, apart), view.row_stride *= apart;
    return view;
}

// Runs some of a trial's rows as a call of their own, and fetches the last and those `apart` before it.
static weft_status run_rows(const scene *s, const trial *t, int64_t first, int64_t rows, int64_t apart,
                            uint8_t *to) {
    problem part = t->call;
    problem_slice(&part, (region){.m = first}, (region){1, 1, rows, part.n, part.k});
    weft_view d = operand_view(&part, SLOT_D, t->host_slots), written = d;
    if (part.groups) TRY(keep_groups(s, t, first, &written));
    TRY(weft_fill(s->context, &(weft_fill_args){.value = weft_real(NAN), .to = written}));
    TRY(call_public(s->context, &part, t->host_slots));
    weft_view fetched = weft_rows(weft_host(to, (size_t)rows * row_bytes(&part)), d.type, rows, d.cols);
    return weft_copy(s->context,
                     &(weft_copy_args){.from = spaced_rows(d, apart), .to = spaced_rows(fetched, apart)});
}

// Every small count, and then those around a multiple of 64 that are further and further apart.
static int64_t next_rows(const checker *c, int64_t rows) {
    if (rows < 34 && !c->quick) return rows + 1;
    return rows % 64 == 63 || rows % 64 == 0 ? rows + 1
           : rows < 32                       ? 3 * rows
                                             : round_up(rows * 5 / 4, 64) - 1;
}

static weft_status compare_part(scene *s, int64_t rows, int64_t apart, const uint8_t *expected,
                                uint8_t *found) {
    const trial *usual = &s->trials[0], *shifted = &s->trials[1];
    size_t pitch = row_bytes(&usual->call);
    int64_t first =
        (int64_t)((s->checker->seed + 37 * (uint64_t)rows) % (uint64_t)(usual->call.m - rows + 1));
    for (const trial *t = usual; t <= shifted; t++) {
        TRY(run_rows(s, t, first, rows, apart, found));
        int64_t row = rows - 1;
        while (row >= 0 &&
               memcmp(found + (size_t)row * pitch, expected + (size_t)(first + row) * pitch, pitch) == 0)
            row -= apart;
        if (row < 0) continue;
        text fault = text_over(s->verdict.fault, sizeof s->verdict.fault);
        text_add(&fault, "%" PRId64 " rows from row %" PRId64 " have other bits alone%s", rows, first,
                 t == shifted ? " and poorly aligned" : "");
    }
    return WEFT_OK;
}

// Runs all the rows, and then runs of them alone in both trials. Each buffer has room for all. With --large,
// the counts in between run too. Fetching all of those would take minutes, so a row of each warp's 16 is.
static weft_status compare_parts(scene *s, uint8_t *expected, uint8_t *found) {
    enum { SAMPLED_APART = 15 };
    int64_t all = s->trials[0].call.m;
    TRY(run_rows(s, &s->trials[0], 0, all, 1, expected));
    TRY(scene_verify(s, 0));
    for (int64_t rows = 1, whole = 1; rows <= all && !s->verdict.fault[0]; rows++) {
        if (rows == whole || s->checker->large)
            TRY(compare_part(s, rows, rows == whole ? 1 : SAMPLED_APART, expected, found));
        if (rows == whole) whole = next_rows(s->checker, rows);
    }
    return WEFT_OK;
}

// The second trial has the same values, but poorly aligned.
static weft_status compare_rows(scene *s) {
    const trial *usual = &s->trials[0], *shifted = &s->trials[1];
    TRY(scene_set_up(s, 0, DATA_NORMAL, s->title));
    spelling other;
    text words = text_over(other.text, sizeof other.text);
    text_add(&words, "%s a.align=4 d.align=4", s->title);
    // The groups' kernel must pack such a B, and is refused without the scratch for that.
    if (!usual->call.groups || !s->trials[2].arena) text_add(&words, " b.align=4");
    TRY(scene_set_up(s, 1, DATA_NORMAL, other.text));
    for (slot which = 0; which < SLOT_COUNT; which++)
        if (has(&usual->call, which) && !slot_is_output(&usual->call, which))
            TRY(weft_copy(s->context, &(weft_copy_args){.from = writable_view(usual, which),
                                                        .to = writable_view(shifted, which)}));

    size_t bytes = (size_t)usual->call.m * row_bytes(&usual->call);
    uint8_t *results = malloc(2 * bytes);
    weft_status status = results ? compare_parts(s, results, results + bytes) : OUT_OF_HOST_MEMORY();
    free(results);
    return status;
}

// Nothing can be staged, so the poorly aligned rows run on another kernel, or all on the general solver.
static weft_status compare_rows_without_scratch(scene *s) {
    TRY(scene_set_up(s, 2, DATA_NORMAL, "matmul bf16 1x1x1"));
    s->context = weft_with_scratch(s->context, writable_view(&s->trials[2], SLOT_D).buffer);
    return compare_rows(s);
}

// The call reads what the one before it writes, so a kernel that starts too early finds NaNs.
static weft_status repeat_beside_other_work(scene *s) {
    const trial *t = &s->trials[0];
    TRY(scene_set_up(s, 0, DATA_NORMAL, s->title));
    weft_view written = writable_view(t, t->call.constant ? SLOT_A : SLOT_B);
    spelling before;
    text words = text_over(before.text, sizeof before.text);
    text_add(&words, "matmul %s %" PRId64 "x%" PRId64 "x128 bias%s", TYPES[written.type].name, written.rows,
             written.cols, is_complex(written.type) ? "" : " act=relu");
    TRY(scene_set_up(s, 1, DATA_NORMAL, before.text));
    weft_matmul_args writer = s->args[1];
    writer.d = written;
    TRY(scene_set_up(s, 2, DATA_NORMAL,
                     is_full_size(s->checker) ? "matmul bf16 1536x1536x8192" : "matmul bf16 8x8x8"));
    weft_context busy;
    TRY(weft_new_stream(s->context, &busy));

    uint64_t alone = 0;
    for (int run = 0; run <= (is_full_size(s->checker) ? STEADY_RUNS : FEW_RUNS) && !s->verdict.fault[0];
         run++) {
        TRY(weft_fill(s->context,
                      &(weft_fill_args){.value = weft_real(NAN), .to = writable_view(t, SLOT_D)}));
        if (run % 2) TRY(call_public(busy, &s->trials[2].call, s->trials[2].host_slots));
        TRY(weft_fill(s->context, &(weft_fill_args){.value = weft_real(NAN), .to = written}));
        TRY(weft_matmul(s->context, &writer));
        if (!run) TRY(weft_sync(s->context));
        TRY(call_public(s->pin ? weft_with_solver(s->context, s->pin) : s->context, &t->call, t->host_slots));
        uint64_t bits;
        TRY(trial_fingerprint(t, &bits));
        if (!run) alone = bits;
        if (bits != alone) note_fault(&s->verdict, "a repeat among other work gave other bits than alone");
    }
    return weft_sync(busy);
}

void check_invariance(checker *c) {
    static const struct {
        const char *type, *words;
        int n, k;
    } CASES[] = {
        {"bf16", "layout=nt", 2048, 2048},
        {"bf16", "layout=nt out=f32", 264, 4104},
        {"f16", "bias act=gelu_erf beta=2", 4104, 520},
        {"bf16", "layout=tt act=swiglu bias.axes=rows", 528, 1600},
        {"bf16", "act=swiglu", 1040, 584},
        {"f16", "layout=tn d.order=t alpha=2 bias", 131, 1091},
        {"bf16", "layout=nt out=f32 act=silu save_z", 200, 1100},
        {"e4m3", "layout=nt out=f32 scales=block", 1024, 4096},
        {"e5m2", "out=e4m3 scales=row scale_d.axes=rows bias act=swiglu", 4112, 1040},
        {"e4m3", "layout=tn out=f32 scales=tensor alpha=2 beta=2", 272, 2193},
        {"i8", "layout=tt out=bf16 scales=row", 264, 1100},
        {"bf16", "layout=nt out=f32 groups=5", 1544, 1032},
        {"f16", "groups=40 act=swiglu bias.axes=batch,cols", 528, 200},
        {"e4m3", "layout=nt out=f32 scales=block groups=3", 1280, 1024},
        {"f32", "groups=7 bias.axes=batch,cols act=relu", 136, 264},
        {"f32", "layout=nt", 264, 1000},
        {"f32", "layout=tn bias.axes=rows act=gelu_tanh beta=2", 131, 301},
        {"f32", "d.order=t bias", 70, 90},
        {"f32", "layout=nt precision=fast", 1100, 2100},
    };
    // Elsewhere the general solver runs them, slowly and with no tiles to tell apart.
    int divisor = is_full_size(c) && c->machine->session.queue.device->model.architecture == 90 ? 1
                  : c->quick                                                                    ? 32
                                                                                                : 8;
    for (size_t i = 0; i < 2 * COUNT_OF(CASES); i++) {
        size_t which = i % COUNT_OF(CASES);
        bool has_scratch = i == which;
        spelling spelled;
        text words = text_over(spelled.text, sizeof spelled.text);
        text_add(&words, "matmul %s %dx%dx%d %s invariant", CASES[which].type,
                 has_scratch && (is_full_size(c) || c->large) ? GPU_ROWS : FEW_ROWS,
                 divisor == 1 ? CASES[which].n : CASES[which].n / divisor * 2, CASES[which].k / divisor,
                 CASES[which].words);
        scene_play(c, spelled.text, has_scratch ? compare_rows : compare_rows_without_scratch);
    }
}

void check_repeats(checker *c) {
    static const char *const SMALL[] = {"matmul bf16 8x40x72 layout=nt constant", "matmul f32 9x33x17", NULL};
    static const char *const FULL[] = {
        "matmul bf16 8x256x2048 layout=nt",
        "matmul bf16 40x512x1024 layout=nt bias act=swiglu constant",
        "matmul f16 24x300x1001",
        "matmul bf16 300x1040x136 layout=nt groups=40 constant",
        "matmul bf16 20000x2048x512 groups=30 act=swiglu constant",
        "matmul e4m3 24x512x2048 layout=nt out=bf16 scales=block",
        "matmul i8 16x520x1028 out=i32",
        "matmul e4m3 1100x1030x400 layout=tn out=bf16 scales=block",
        "matmul e4m3 1100x2304x256 layout=nt out=e4m3 scales=row computed scale_d.block=1x128",
        "matmul bf16 1500x515x331 b.ld=520",
        "matmul bf16 4096x2304x256 layout=nt bias act=swiglu",
        "matmul f16 1024x1024x1024 layout=nt invariant",
        "matmul bf16 400x400x30000 layout=nt act=silu",
        "matmul bf16 208x16384x1024 layout=nt beta=1 act=silu",
        "matmul bf16 4096x2049x128 layout=nt",
        "matmul f32 640x520x3001 precision=fast",
        "matmul f32 3000x520x260 layout=nt groups=9 bias act=relu",
        "matmul bf16 9000x1536x512 layout=nt groups=4 bias act=gelu_erf",
        "matmul c32 300x200x500 a.conj",
        NULL};
    for (const char *const *spelled = is_full_size(c) ? FULL : SMALL; *spelled; spelled++)
        scene_play(c, *spelled, repeat_beside_other_work);

    // What none of those default plans runs.
    static const char *const PINNED[][2] = {
        {"hopper-strided", "matmul bf16 200x304x264 layout=nt invariant"},
        {"hopper-groups", "matmul e4m3 2000x1024x512 layout=nt out=bf16 scales=block groups=5"},
        {"hopper-groups-turned", "matmul e4m3 300x256x256 out=bf16 groups=9"},
        {"hopper-f32", "matmul f32 3000x520x520 layout=nt groups=9"},
        {"group-product:tile=128", "matmul f64 1500x520x200 groups=9"},
        // Some blocks of the last clusters lie past both edges.
        {"hopper-16:tile=128x64,swap=0,share=ab4,slices=1", "matmul bf16 1100x1030x1096 layout=nt"},
        {"hopper-16:tile=128x128,swap=0,share=a4b,slices=1", "matmul bf16 2100x1160x712 layout=tn"},
    };
    for (size_t i = 0; i < COUNT_OF(PINNED) && is_full_size(c); i++)
        if (checks_form(c, PINNED[i][0]))
            scene_play_on(c, PINNED[i][1], PINNED[i][0], repeat_beside_other_work);
}
