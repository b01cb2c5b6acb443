#include "cuda/hopper/eight_estimate.h"

estimate hopper_eight_tile_estimate(const problem *p, const device_model *model, const hopper_feed *feed,
                                    int columns, double tiles) {
    double waves = ceil(tiles / model->processors);
    double us = 3 + waves * ((double)hopper_steps(p) * (0.1 + columns / 512.0) + columns / 128.0) +
                (double)hopper_feed_scratch(feed) / 1.5e6;
    return (estimate){1.2 * us, waves, hopper_feed_scratch(feed)};
}

estimate hopper_eight_decode_estimate(const problem *p, const device_model *model, const hopper_feed *feed,
                                      hopper_decode_shape shape) {
    problem half = *p;
    half.k /= 2;
    half.operands[0].type = half.operands[1].type = WEFT_BF16;
    return hopper_decode_estimate(&half, model, feed, shape);
}
