#include "core/tasks.h"

rille_status rille_queue_upload(rille_queue *queue, void *to, const void *from, int64_t bytes) {
    RILLE_TRY(queue->status);
    const rille_context *context = queue->context;
    return queue->status =
               context->device.backend->upload(context->stream, to, from, bytes, queue->err);
}

rille_status rille_queue_download(rille_queue *queue, void *to, const void *from, int64_t bytes) {
    RILLE_TRY(queue->status);
    const rille_context *context = queue->context;
    return queue->status =
               context->device.backend->download(context->stream, to, from, bytes, queue->err);
}
