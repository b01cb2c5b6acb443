#include "plan/panels.h"

#include "plan/steps.h"

static int64_t common_multiple(int64_t a, int64_t b) {
    // A step this large cuts nothing, so it need not be exact.
    const int64_t too_large = INT64_MAX / 4;
    int64_t factor = a / common_divisor(a, b);
    return factor > too_large / b ? too_large : factor * b;
}

int64_t panel_step(const fit *f, const problem *p, axis a) {
    if (a <= AXIS_HEAD) return a == AXIS_BATCH || f->panel.batch == 1;
    if (p->invariant && a != AXIS_M) return 0; // How it is cut would depend on m, and the sums on that.
    if (a == AXIS_N && p->gate) return 0;
    const operand *scale_d = &p->operands[SLOT_SCALE_D];
    if (p->computes_scale_d && a != AXIS_K && !(a == AXIS_M ? scale_d->row_stride : scale_d->col_stride))
        return 0;
    int64_t multiple = a == AXIS_K ? f->needs.k_multiple : a == AXIS_N ? f->needs.n_multiple : 0;
    int64_t step = common_multiple(ALIGNED_STEP, larger(multiple, 1));
    for (slot scale = SLOT_SCALE_A; scale <= SLOT_SCALE_D; scale++) {
        if (!has(p, scale)) continue;
        if (follows(slot_axes(p, scale).rows, a)) step = common_multiple(step, p->operands[scale].block_rows);
        if (follows(slot_axes(p, scale).cols, a)) step = common_multiple(step, p->operands[scale].block_cols);
    }
    return step;
}

bool shrink_panel(fit *f, const problem *p, axis a) {
    int64_t step = panel_step(f, p, a), now = size_along(f->panel, a), cuts = cuts_along(f, a);
    if (!step || now <= step) return false;
    int64_t whole_tiles = common_multiple(step, TILE_STEP);
    if (a > AXIS_HEAD && now >= 4 * whole_tiles) step = whole_tiles;
    int64_t even = round_up(divide_up(size_along(f->whole, a), cuts + 1 + cuts / 2), step);
    *along(&f->panel, a) = smaller(even, round_up(now, step) - step);
    return true;
}

void panel_key(const fit *f, const problem *p, region size, problem *panel) {
    *panel = *p;
    if (is_one_panel(f)) return;
    problem_slice(panel, (region){0}, size);
    if (cuts_along(f, AXIS_M) > 1 || cuts_along(f, AXIS_N) > 1) panel->b_is_a = false;
    for (axis a = 0; a < AXES; a++) {
        if (cuts_along(f, a) == 1) continue;
        problem next = *p;
        region start = {0};
        *along(&start, a) = size_along(f->panel, a);
        problem_slice(&next, start, size);
        for (slot which = 0; which < SLOT_COUNT; which++) {
            panel->operands[which].address |= next.operands[which].address;
            panel->operands[which].nibble |= next.operands[which].nibble;
        }
    }
}

int core_shape(const fit *f, region size) {
    if (f->loops_over_groups) return 0;
    return (size.batch < f->panel.batch || size.head < f->panel.head) | (size.n < f->panel.n) << 1 |
           (size.m < f->panel.m) << 2 | (size.k < f->panel.k) << 3;
}

bool size_of_shape(const fit *f, int shape, region *size) {
    static const axis edges[] = {AXIS_BATCH, AXIS_N, AXIS_M, AXIS_K};
    *size = f->panel;
    for (int bit = 0; bit < 4; bit++) {
        if (!(shape >> bit & 1)) continue;
        // Heads are cut only once the batches are single, so they can share a bit.
        axis a = bit == 0 && f->panel.batch == 1 ? AXIS_HEAD : edges[bit];
        int64_t rest = size_along(f->whole, a) % larger(1, size_along(f->panel, a));
        if (!rest || f->loops_over_groups) return false;
        *along(size, a) = rest;
    }
    return true;
}
