#include "cluster/orders.h"

cube_status carry_order(parcel *parcel, job_order *order)
{
    TRY(carry_text(parcel, &order->directory));
    CARRY(parcel, order->job);
    CARRY(parcel, order->request.kind);
    TRY(carry_text(parcel, &order->request.start));
    TRY(carry_text(parcel, &order->request.end));
    TRY(carry_text(parcel, &order->request.batch_id));
    TRY(carry_text(parcel, &order->known_batch));
    CARRY(parcel, order->present);
    CARRY(parcel, order->budget);
    CARRY(parcel, order->lists_keys);
    TRY(carry_cube(parcel, &order->now));
    TRY(carry_cube(parcel, &order->written));
    return carry_files(parcel, &order->files);
}

cube_status carry_share(parcel *parcel, job_share *share)
{
    TRY(carry_record(parcel, &share->record));
    CARRY(parcel, share->budget_part);
    CARRY(parcel, share->earlier_count);
    return carry_files(parcel, &share->members);
}

cube_status carry_receipt(parcel *parcel, task_receipt *receipt)
{
    TRY(carry_text(parcel, &receipt->schema));
    CARRY(parcel, receipt->counts);
    CARRY(parcel, receipt->unmatched);
    CARRY(parcel, receipt->batch_digest);
    CARRY(parcel, receipt->newest);
    TRY(carry_files(parcel, &receipt->segments));
    TRY(carry_files(parcel, &receipt->replaced));
    TRY(carry_files(parcel, &receipt->keys));
    return carry_files(parcel, &receipt->set_aside);
}

cube_status list_segments(workspace *work, segment_list segments, file_list *files)
{
    for (size_t i = 0; i < segments.count; i++) {
        listed_file file = {segments.items[i]->record, segments.items[i]->dead_rows};
        file.record.position = (int64_t)i;
        if (!segments.items[i]->is_gone)
            APPEND(files->items, files->count, work->arena, file);
    }
    return CUBE_OK;
}

cube_status open_listed(draft *draft, const listed_file *file, segment_list *list, cube_error *error)
{
    TRY(draft_open_segment(draft, &file->record, list, error));
    list->items[list->count - 1]->is_synced = true;
    list->items[list->count - 1]->dead_rows = file->dead_rows;
    return CUBE_OK;
}

uint64_t count_cuboid_bytes(const draft *draft)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < draft->segments.count; i++) {
        const draft_segment *segment = draft->segments.items[i];
        for (size_t c = 0; !segment->is_gone && c < segment->file->cuboid_count; c++)
            bytes += segment->file->cuboids[c].table->entry->bytes;
    }
    return bytes;
}
