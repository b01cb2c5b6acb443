// Each form of Hopper's 16-bit kernels, on sizes around the edges of its tiles, chunks, steps and slices.
#include "check/check.h"

// clang-format off
static const char *const FORMS[] = {
    "hopper-16:tile=128x256,turns=0,share=none,swap=0,slices=1,overlap=0",
    "hopper-16:tile=128x256,turns=0,share=a,swap=0,overlap=1",
    "hopper-16:tile=128x192,turns=0,share=b,swap=0,slices=2",
    "hopper-16:tile=128x128,turns=0,share=none,swap=0,slices=1,shift=1",
    "hopper-16:tile=128x80,turns=0,share=a,swap=0,slices=1,overlap=0",
    "hopper-16:tile=128x192,turns=1,share=b,overlap=0",
    "hopper-16:tile=128x96,turns=1,share=none,overlap=1",
    "hopper-16:tile=128x128,turns=1,share=a,overlap=0",
    "hopper-16:tile=128x240,swap=1,share=b,slices=1",
    "hopper-16:tile=128x96,swap=1,share=none,slices=1,shift=1",
    "hopper-16:tile=128x48,swap=1,share=a,slices=3",
    "hopper-16:tile=128x80,turns=0,share=ab,swap=0,slices=1,overlap=0",
    "hopper-16:tile=128x128,turns=0,share=ab4,swap=0,slices=2",
    "hopper-16:tile=128x256,turns=0,share=b4,swap=0,slices=1,overlap=0",
    "hopper-16:tile=128x64,turns=0,share=a4b,swap=0,slices=1,overlap=1",
    "hopper-16:tile=128x192,turns=1,share=a4b,overlap=0",
    "hopper-16:tile=128x96,swap=1,share=a4,slices=1,shift=1",
    "hopper-16:tile=128x48,swap=1,share=ab4,slices=1",
    "hopper-decode:rows=8,columns=64,slices=1",  "hopper-decode:rows=8,columns=128,slices=3",
    "hopper-decode:rows=16,columns=64,slices=2", "hopper-decode:rows=32,columns=128,slices=1",
    "hopper-decode:rows=64,columns=64,slices=3", "hopper-decode:rows=128,columns=128,slices=2",
};

static const struct {
    data_kind data;
    const char *pattern;
} ROWS[] = {
    {DATA_INTEGERS, "matmul bf16 {1x1x1|7x63x129|8x64x192|9x65x191|17x127x193|33x129x136|63x191x130|64x192x384|65x193x135} layout={nt|tn}"},
    {DATA_INTEGERS, "matmul f16 {127x255x63|128x256x64|129x257x65|136x264x200|257x385x129} layout={nn|nt|tn|tt}"},
    {DATA_INTEGERS, "matmul bf16 19x{57|58|71|72|73|121|135}x136 layout=nt d.align={2|16}"},
    {DATA_INTEGERS, "matmul bf16 {37x70x145|40x72x136} layout={nn|tt} batch=3 heads=2 {|b.axes=batch,rows,cols}"},
    {DATA_INTEGERS, "matmul bf16 {130x200x136|131x197x133} batch=70"}, // Several tiles for each block.
    {DATA_NORMAL, "matmul {bf16 72x272x136 layout=nt|f16 19x208x137 d.align=4} {bias act=gelu_erf alpha=2|act=gelu_tanh beta=2|"
                  "act=swiglu bias beta=2|act=gelu_erf gate=second|act=relu gate=even|act=silu gate=odd bias beta=2|"
                  "out=f32 beta=2 bias act=relu|bias.axes=rows,cols beta=1 c.type=f32|beta=1 c_is_d|d.inc=2 constant}"},
    // Halves of a B that lies by rows, which end in each run of a tile.
    {DATA_NORMAL, "matmul bf16 {70x48x200 act=swiglu|140x336x200 act=relu gate=second bias|9x720x200 act=swiglu beta=2 batch=2}"},
    {DATA_SPECIAL, "matmul bf16 {72x136x136|67x131x133} layout={nt|tn} {|act=silu}"},
};

static const char STRIDED[] = "matmul {f16|bf16} {1x16x1|33x144x1030} {a.inc=2 b.inc=3|layout=tt batch=3 heads=2} "
                              "{|bias act=swiglu beta=2|act=relu gate=odd d.align=2|out=f32 save_z} invariant";
// clang-format on

// The limit leaves room for one batch's sums. Of the batches, which so run one by one, the first is aligned.
static void check_shifts_in_panels(checker *c) {
    const check_case how = {.recipe.data = DATA_INTEGERS,
                            .scratch = LIMITED_SCRATCH,
                            .scratch_bytes = 20000,
                            .is_exempt_from_quick = true};
    const char *odd_a = "matmul bf16 32x128x128 layout={nn|tt} batch=3 a.batch_stride=4097 amax",
               *odd_b = "matmul bf16 32x128x128 layout={nn|tt} batch=3 b.batch_stride=16385 amax";
    check_form_as(c, "hopper-16:fit=least,shift=1,swap=0", &how, odd_a);
    check_form_as(c, "hopper-16:fit=least,shift=1,swap=1", &how, odd_b);
    check_form_as(c, "hopper-decode:fit=least,shift=1", &how, odd_b);
    check_form_as(c, "hopper-decode:fit=least,shift=1", &how,
                  "matmul e4m3 32x128x128 layout={nn|nt} batch=3 b.batch_stride=16385 out=bf16 alpha_times");
}

void check_tiles(checker *c) {
    for (size_t i = 0; i < COUNT_OF(FORMS); i++)
        for (size_t row = 0; row < COUNT_OF(ROWS); row++)
            check_form(c, FORMS[i], ROWS[row].data, ROWS[row].pattern);
    // Whole waves, and then more than one of slices.
    check_form(c, "hopper-16:tile=128x64,share=none,slices=3", DATA_INTEGERS,
               "matmul bf16 {130x200x200|200x130x200 bias beta=2} batch=40");
    check_shifts_in_panels(c);
    check_form(c, "hopper-strided", DATA_NORMAL, STRIDED);
}
