#include "record/translator/simulate.h"

#include <string.h>

#define TILE_ROW_BYTES 64
#define MAX_STRING_BYTES (1ULL << 40)

static void touch_range(const struct cache_view *view, uint64_t address, uint64_t bytes,
                        enum touch kind, uint32_t account)
{
    uint64_t line = address >> view->line_shift, last = (address + bytes - 1) >> view->line_shift;
    do
        cache_view_touch(view, view->simulates_l1, line & LINE_MASK, kind, account);
    while (line++ < last);
}

/* Strings differ too much in length for a sample of them to stand for the rest, so L1 sees all. */
static void touch_string(const struct cache_view *view, const struct access *access,
                         uint64_t address, uint64_t bytes)
{
    uint64_t line_bytes = 1U << view->line_shift, end = address + MIN(bytes, MAX_STRING_BYTES);
    struct cache_view counting = *view;
    counting.warms_l1 = false;
    struct traffic_account *account =
        cache_model_account(view->model, cache_view_account(view, access->account));
    account->measured += (int64_t)(end - address);
    account->measured_in_l1 += (int64_t)(end - address);
    for (uint64_t at = address, next; at < end; at = next) {
        next = MIN((at | (line_bytes - 1)) + 1, end);
        /* rep movs and rep stos write whole lines without reading them first. */
        enum touch kind = !access->writes           ? TOUCH_READ
                          : next - at == line_bytes ? TOUCH_REPLACE
                                                    : TOUCH_WRITE;
        cache_view_touch(&counting, true, at >> view->line_shift & LINE_MASK, kind,
                         access->account);
    }
}

static void touch_special(const void *context, const struct access *access, uint64_t address,
                          uint64_t bytes)
{
    const struct cache_view *view = context;
    /* A non-temporal store goes to memory through a write-combining buffer, past every cache. */
    if (access->shape == SHAPE_STREAMING)
        cache_model_account(view->model, cache_view_account(view, access->account))
            ->streamed_bytes += (int64_t)bytes;
    else if (access->shape == SHAPE_STRING)
        touch_string(view, access, address, bytes);
    else
        touch_range(view, address, bytes, (enum touch)access->writes, access->account);
}

void access_ranges(const struct access *access, const uint64_t *record, uint64_t salt,
                   range_visitor *visit, const void *context)
{
    uint64_t base =
                 salt + record[access->base] * access->base_scale + (uint64_t)access->displacement,
             units = record[access->units];
    uint64_t index = record[access->index] * access->index_scale;
    if (access->shape == SHAPE_STRING) {
        visit(context, access, base, units * access->bytes);
    } else if (access->shape == SHAPE_TILE) {
        for (uint64_t row = 0; row * TILE_ROW_BYTES < MIN(units, 1024); row++)
            visit(context, access, base + row * index, TILE_ROW_BYTES);
    } else if (access->shape == SHAPE_INDEXED) {
        for (units &= 0xffff; units; units &= units - 1) {
            int32_t narrow;
            int lane = __builtin_ctzll(units);
            memcpy(&narrow, (const char *)(record + access->index) + 4 * lane, sizeof narrow);
            index = access->index_bytes == 8 ? record[access->index + lane] : (uint64_t)narrow;
            visit(context, access, base + index * access->index_scale, access->bytes);
        }
    } else if (access->shape != SHAPE_MASKED || units) {
        visit(context, access, base + index, access->bytes);
    }
}

void simulate_access(const struct cache_view *view, const struct access *access,
                     const uint64_t *record, uint64_t salt)
{
    if (access->shape == SHAPE_PLAIN)
        touch_range(view, access_address(access, record, salt), access->bytes,
                    (enum touch)access->writes, access->account);
    else
        access_ranges(access, record, salt, touch_special, view);
}

static inline void pick_from_range(const struct cache_view *view, const struct access *access,
                                   uint64_t address, uint64_t bytes)
{
    enum { PAGE_LINES = 1 << (PAGE_SHIFT - USUAL_LINE_SHIFT) };
    uint64_t line = address >> USUAL_LINE_SHIFT, last = (address + bytes - 1) >> USUAL_LINE_SHIFT;
    for (; line <= last; line = (line | (PAGE_LINES - 1)) + 1) {
        uint64_t stop = MIN(last, line | (PAGE_LINES - 1));
        for (uint64_t at = cache_next_sampled_line(line, (line & LINE_MASK) / PAGE_LINES);
             at <= stop; at += SET_SAMPLING)
            cache_view_touch_outer(view, LEVEL_L2, at & LINE_MASK, (enum touch)access->writes,
                                   access->account);
    }
}

void simulate_sampled_rounds(const struct cache_view *view, const struct access_list *list,
                             const uint64_t *record, uint64_t salt, size_t rounds)
{
    for (const struct access *access = list->items; access < list->items + list->count; access++) {
        uint64_t address = access_address(access, record, salt),
                 step = access_address(access, record + list->words, salt) - address;
        uint64_t distance = MIN(step, -step), span = distance * (rounds - 1);
        if (distance < access->bytes + (1U << USUAL_LINE_SHIFT)) /* no line is skipped */
            pick_from_range(view, access, distance == step ? address : address - span,
                            span + access->bytes);
        else
            for (size_t round = 0; round < rounds; round++)
                pick_from_range(view, access, address + round * step, access->bytes);
    }
}
