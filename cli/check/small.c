// The solvers for problems that are bound by memory: every small size, and the forms that only large ones
// get.
#include "check/check.h"

#include <inttypes.h>

// Without --large, one size in about this many is run.
enum { LARGEST = 32, USUAL_SHARE = 64 };

// Batches of every size up to 32 x 32 x 32. The seed gives each size its type, layout and batches.
void check_small_sizes(checker *c) {
    static const char *const FLOATS[] = {"f16", "bf16", "f32", "f64", "c32", "c64"};
    static const char *const LAYOUTS[] = {"nn", "nt", "tn", "tt"};
    static const char *const EXTRAS[] = {
        "", "", "", "a.axes=rows,cols", "b.axes=rows,cols", "alpha=2 beta=2", "beta=1 c_is_d", "d.order=t"};
    for (int size = 0; size < LARGEST * LARGEST * LARGEST && !c->device_is_lost; size++) {
        generator g = generator_for(c->seed, (uint64_t)size);
        if (random_between(&g, 1, USUAL_SHARE) > 1 && !c->large) continue;
        int m = size / LARGEST / LARGEST + 1, n = size / LARGEST % LARGEST + 1, k = size % LARGEST + 1;
        spelling spelled;
        text to = text_over(spelled.text, sizeof spelled.text);
        text_add(&to, "matmul %s %dx%dx%d", RANDOM_CHOICE(&g, FLOATS), m, n, k);
        text_add(&to, " layout=%s", RANDOM_CHOICE(&g, LAYOUTS));
        text_add(&to, " batch=%" PRId64, random_between(&g, 2, 3 + 2000 / (m * n + m * k + k * n)));
        text_add(&to, " %s", RANDOM_CHOICE(&g, EXTRAS));
        check_pattern(c, &(check_case){0}, spelled.text);
    }
}

// clang-format off
#define GEMVS "gemv {bf16|f32|f64|c64} {37x301|64x256|3x1001|130x5} layout={n|t} {|beta=2 inc=-2 a.align=8|batch=3 a.ld=1006}"
#define REDUCTIONS "{dot|nrm2|asum|iamax} {f16|f32|f64|c32|c64} {20011|9001 inc=3|5000 batch=3}"

static const struct {
    const char *form;
    data_kind data;
    const char *pattern;
} THIN_FORMS[] = {
    {"matrix-vector:width=2,slices=1", DATA_INTEGERS, GEMVS},
    {"matrix-vector:width=8,slices=3", DATA_INTEGERS, GEMVS},
    {"matrix-vector:width=256,slices=2,mail=0", DATA_INTEGERS, GEMVS},
    {"matrix-vector:width=32,slices=40", DATA_NORMAL, "gemv {f16|c32} {19x9001|9001x19} layout={n|t}"},
    {"matrix-vector:width=8,slices=2", DATA_SPECIAL, "matmul {f16|f32|c32} 61x1x67 layout={nn|tn} {|a.ld=69|bias}"},
    {"matrix-vector", DATA_NORMAL, "matmul {c32|c64} {1x70x90|70x1x90|1x1x90} layout={nn|tt} {a.conj|b.conj alpha=2+1i|c.conj beta=2+1i}"},
    {"outer-product", DATA_NORMAL, "ger {f16|f32|f64|c32|c64} {37x301|64x256|1x77|130x3} {|inc=-2 alpha=2 d.align=8|batch=3 d.ld=1006}"},
    {"outer-product", DATA_SPECIAL, "matmul {bf16|f32|c64} {45x67x1|45x72x2 layout=tt|9x131x5} {|beta=2|d.order=t|b.conj c.conj beta=2}"},
    {"vector-reduce:slices=2", DATA_NORMAL, REDUCTIONS},
    {"vector-reduce:slices=300", DATA_INTEGERS, "{dot|nrm2|iamax} {f32|c64} 400001 inc=2"},
    {"vector-reduce:slices=400", DATA_INTEGERS, "{dot|nrm2|iamax} f64 3000 batch=3"},
    {"vector-reduce:slices=3", DATA_HUGE, "nrm2 {bf16|f32|c64} 30011"},
    {"vector-reduce:slices=3", DATA_TINY, "nrm2 {bf16|f32|c64} 30011"},
    {"vector-reduce:slices=3", DATA_SPECIAL, "{nrm2|iamax} {f32|f64} {30011|30012|30013}"},
    {"chunk-product:tile=16x8", DATA_INTEGERS, "matmul {f32|f64|c32|c64} {19x23x21 batch=5|300x9x7} layout={nn|tt}"},
    {"chunk-product:tile=16x16", DATA_SPECIAL, "matmul {f32|f64|c32|c64} {19x23x21 batch=5|33x300x6} layout={nt|tn} {|a.conj beta=2}"},
    {"chunk-product:tile=32x16", DATA_NORMAL, "matmul {f32|f64|c32} 300x37x41 layout={nn|tt} {|b.conj bias}"},
    {"outer-product", DATA_INTEGERS, "ger f64 5x33001"},
    {"warp-product", DATA_SPECIAL, "matmul {c32|c64} {19x41x21 batch=3|130x9x7|33x100x6|40x17x301} layout={nt|tn} {|a.conj beta=2|b.conj alpha=2+1i d.order=t}"},
    {"warp-product:slices=3,turn=1", DATA_INTEGERS, "matmul c64 33x64x50 layout={nn|tt} {|bias|a.inc=-2}"},
    {"chunk-sum:tile=16x16", DATA_INTEGERS, "matmul {f32|f64|c32|c64} {19x23x1001|7x13x1002} layout={nt|tn}"},
    {"chunk-sum:tile=32x16", DATA_NORMAL, "matmul {f32|f64|c32} 33x17x1003 layout={nn|tt} {|b.conj}"},
};
// clang-format on

void check_thin_forms(checker *c) {
    for (size_t i = 0; i < COUNT_OF(THIN_FORMS); i++)
        check_form(c, THIN_FORMS[i].form, THIN_FORMS[i].data, THIN_FORMS[i].pattern);
}

// Enough outputs that a GPU's finish passes and conversions take wide strips.
void check_dense_maps(checker *c) {
    check_pattern(c, &(check_case){0},
                  "matmul bf16 260x1062x8 {bias act=gelu_erf save_z|bias.axes=rows act=relu beta=2 out=f32|"
                  "act=gelu_tanh backward}");
    check_pattern(c, &(check_case){0}, "matmul bf16 520x1062x8 {act=swiglu bias|act=silu gate=odd beta=1}");
    check_pattern(
        c, &(check_case){.recipe.data = DATA_SPECIAL},
        "transform {f32 100x1031 out=e5m2|e4m3 100x1024 out=bf16 d.ld=1100|f16 300x300 out=i8} batch=4");
    check_pattern(c, &(check_case){0}, "fill f16 531x531 alpha=2");
}
