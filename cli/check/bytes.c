// Each form of Hopper's 8-bit kernels, on sizes around the edges of its tiles, steps, slices and packed
// squares.
#include "check/check.h"

// clang-format off
static const char *const FORMS[] = {
    "hopper-8:tile=128x256,share=b",              "hopper-8:tile=128x192,share=a",
    "hopper-8:tile=128x160,share=b",              "hopper-8:tile=128x224,share=b",
    "hopper-8:tile=128x128,share=none",           "hopper-8:tile=128x64,share=none",
    "hopper-decode:rows=8,columns=64,slices=1",   "hopper-decode:rows=8,columns=128,slices=3,shift=1",
    "hopper-decode:rows=16,columns=128,slices=2", "hopper-decode:rows=32,columns=128,slices=1",
    "hopper-decode:rows=64,columns=64,slices=3",  "hopper-decode:rows=128,columns=128,slices=2,shift=0",
};

static const struct {
    data_kind data;
    const char *pattern;
} ROWS[] = {
    {DATA_NORMAL, "matmul i8 {1x1x1|7x63x257|8x64x384|9x65x383|17x127x385|33x129x272|63x191x260|64x192x768|65x193x271} layout={nt|tn} out=i32"},
    {DATA_INTEGERS, "matmul e4m3 {127x255x127|128x256x128|129x257x129|144x272x400|257x385x257} layout={nn|nt|tn|tt} out=f32"},
    {DATA_INTEGERS, "matmul {i8 37x70x273|e5m2 48x80x272} layout={nn|tt} out=f32 scales=row batch=3 heads=2 {|b.axes=batch,rows,cols}"},
    {DATA_INTEGERS, "matmul e4m3 130x200x144 layout=nt out=bf16 batch=70 scales={row|block}"}, // Several tiles for each block.
    {DATA_NORMAL, "matmul {e4m3 40x144x400 b.type=e5m2|e5m2 40x144x400 b.type=e4m3|e5m2 40x144x400} layout={nn|nt} out=f32 scales=tensor"},
    {DATA_NORMAL, "matmul {e4m3 131x400x656 layout=nt|i8 19x272x640} out=f32 {scales=block|scales=block scale_a.order=n scale_b.block=128x1|"
                  "scale_a.block=2x128 scale_b.axes=cols|scale_b.block=128x32 act=relu gate=second}"},
    {DATA_NORMAL, "matmul {e4m3 72x272x272 layout=nt|i8 19x206x273 d.align=2} scales=row {out=bf16 bias act=gelu_erf alpha=2 beta=2|"
                  "out=f16 act=swiglu bias amax|out=e4m3 scale_d amax|out=e5m2 scale_d.axes=rows amax.axes=rows act=silu gate=odd|"
                  "out=i8 scale_d bias act=relu d.inc=2|out=bf16 scale_d constant|out=bf16 act=swiglu beta=2}"},
    {DATA_SPECIAL, "matmul {e4m3|e5m2} 67x131x389 layout=nt {out=f32|out=e5m2 scale_d amax.axes=rows}"},
    {DATA_NORMAL, "matmul e4m3 {70x600x272 out=e4m3 batch=2 amax|9x590x256 out=i8 act=swiglu|70x336x256 out=e5m2 act=relu gate=even} layout=nt "
                  "scales=row bias computed scale_d.block=1x128"},
    {DATA_SPECIAL, "matmul e4m3 40x200x256 layout=nt out=e4m3 computed scale_d.block=1x128 scale_d.order=t"},
    {DATA_POSITIVE, "matmul e4m3 24x72x4096 layout=nt out=f32"},
    {DATA_TINY_SCALES, "matmul e5m2 24x72x384 layout=nt out=f32 scales={row|block}"},
};
// clang-format on

void check_bytes(checker *c) {
    for (size_t i = 0; i < COUNT_OF(FORMS); i++)
        for (size_t row = 0; row < COUNT_OF(ROWS); row++)
            check_form(c, FORMS[i], ROWS[row].data, ROWS[row].pattern);
}
