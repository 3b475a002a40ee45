#include "record/papi/estimate.h"

#include "arch/instruction_set.h"
#include "util/text.h"

#include <unistd.h>

#define WINDOW_BYTES 8192
#define MAX_STEPS 256

typedef VEC(struct site) site_list;

/* How much of what the event counts this instruction does, taking every lane as active. */
static int64_t share_of(const struct instruction_summary *instruction, const struct recipe_event *event,
                        struct site *site)
{
    
    if (event->figure != FIGURE_FLOPS) {
        site->access_bytes = (uint8_t)instruction->access_bytes;
        return event->figure == FIGURE_LOADS ? instruction->reads : instruction->writes;
    }
    if (instruction->precision == PRECISION_INT8 ||
        (event->precision != ABSENT && event->precision != instruction->precision) ||
        (event->isa && !text_equal(event->isa, instruction->isa)))
        return 0;
    site->precision = (int8_t)instruction->precision;
    site->op = (int8_t)instruction->op;
    site->isa = instruction->isa;
    return instruction->flops;
}

/*
 * A sample lands a little after its cause, so the whole loop around it is read: onward, taking
 * backward branches, until the start comes round again. Shares go into `instructions`.
 */
static void read_neighbours(const struct module *module, struct site blank,
                            const struct recipe_event *event, site_list *found)
{
    uint8_t window[WINDOW_BYTES];
    uint64_t start = blank.place.offset, first = start - MIN(start, WINDOW_BYTES / 2), at = start;
    const struct instruction_set *set = instruction_set_of_host();
 ssize_t length = module->fd < 0 || !set
                         ? 0
                         : pread(module->fd, window, sizeof window, (off_t)first);
    struct instruction_summary instruction;
    for (int step = 0;
         step < MAX_STEPS && length > 0 && at - first < (uint64_t)length && (!step || at != start);
         step++) {
        if (!set->summarise(window + (at - first), (size_t)length - (at - first), at,
                                &instruction))
            break;
        
        struct site site = blank;
        if ((site.instructions = share_of(&instruction, event, &site)))
            VEC_PUSH(*found, site);
        enum control_flow flow = instruction.flow;
        if (flow == FLOW_STOP || flow == FLOW_INDIRECT_JUMP)
            break;
        at = flow == FLOW_JUMP || (flow == FLOW_BRANCH && instruction.target <= at) ? instruction.target : instruction.end;
    }
}

static void add_part(struct tally *tally, struct site site, int figure, int64_t amount)
{
    site.instructions = 0;
    if (figure == FIGURE_FLOPS) {
        site.flops = amount;
    } else {
        site.level = (int8_t)figure_level(figure);
        site.unsized = site.level == LEVEL_L1 && !site.access_bytes;
        *(figure_is_written(figure) ? &site.written : &site.read) =
            site.level == LEVEL_L1 ? amount * site.access_bytes : amount;
    }
    tally_add(tally, &site);
}

void estimate_add(struct tally *tally, const struct modules *modules, struct place place,
                  uint32_t region, const struct recipe_event *event, int64_t count)
{
    const struct module *module = &modules->list.items[place.module];
    struct site blank = {.place = place,
                         .region = region,
                         .precision = (int8_t)event->precision,
                         .op = ABSENT,
                         .isa = event->isa};
    int64_t amount = llround(event->weight * (double)count), shares = 0;
    site_list parts = {0};
    if (event->figure < FIGURE_L2_READ)
        read_neighbours(module, blank, event, &parts);
    VEC_EACH (part, parts)
        shares += part->instructions;
    VEC_EACH (part, parts) {
        int64_t own = (int64_t)((__int128)amount * part->instructions / MAX(shares, 1));
        add_part(tally, *part, event->figure, own);
        amount -= own;
        shares -= part->instructions;
    }
    /* Readable code with no such access nearby: the sample slid out of a call or a return. */
    if (event->figure != FIGURE_FLOPS && event->figure < FIGURE_L2_READ &&
        module->kind != MODULE_GENERATED && instruction_set_of_host())
        blank.access_bytes = sizeof(void *);
    if (!parts.count)
        add_part(tally, blank, event->figure, amount);
    VEC_FREE(parts);
}
