#include "cuda/hopper/launch.h"

// A cluster must lie within one group of up to 18 SMs, so larger ones leave some of the 132 unused.
int64_t hopper_clusters_at_once(const device_model *model, int blocks) {
    static const int OF_132_SMS[] = {0, 132, 66, 39, 30, 22, 17, 15, 15};
    return larger(OF_132_SMS[blocks] * model->all_processors / HOPPER_WHOLE_CARD_SMS, 1);
}

weft_status hopper_launch(const queue *q, CUfunction kernel, hopper_geometry size, void **arguments) {
    CUlaunchAttribute attributes[] = {
        {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
         .value.programmaticStreamSerializationAllowed = 1},
        {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {size.cluster, 1, 1}},
    };
    CUlaunchConfig config = {.gridDimX = size.x,
                             .gridDimY = size.y,
                             .gridDimZ = size.z,
                             .blockDimX = size.threads,
                             .blockDimY = 1,
                             .blockDimZ = 1,
                             .sharedMemBytes = size.shared_bytes,
                             .hStream = q->stream,
                             .attrs = attributes,
                             .numAttrs = size.cluster > 1 ? 2 : 1};
    return cuda_check(cu.launch(&config, kernel, arguments, NULL), "launching a Hopper kernel");
}
