#include "record/papi/estimate.h"

#include "record/papi/neighbours.h"

typedef VEC(struct site) site_list;

/* How much of what the event counts this instruction does, taking every lane as active. */
static int64_t share_of(const struct instruction_summary *instruction, const struct recipe *recipe,
                        const struct recipe_event *event, struct site *site)
{
    if (!figure_is_arithmetic(event->figure)) {
        site->access_bytes = (uint8_t)instruction->access_bytes;
        return event->figure == FIGURE_LOADS ? instruction->reads : instruction->writes;
    }
    /* A general event is all that can have counted a float that has no events of its own. */
    int figure = figure_of_precision(instruction->precision);
    bool general = event->precision == ABSENT && !event->isa && figure != FIGURE_INT8 &&
                   !recipe_has_events(recipe, figure);
    if (!general && !recipe_event_fits(event, instruction->precision, instruction->isa))
        return 0;
    site->precision = (int8_t)instruction->precision;
    site->op = (int8_t)instruction->op;
    site->isa = instruction->isa;
    return instruction->flops;
}

/* Each part's share goes into its `instructions`. */
static void find_parts(const struct module *module, struct site blank, const struct recipe *recipe,
                       const struct recipe_event *event, site_list *parts)
{
    instruction_list neighbours = {0};
    neighbours_read(module, blank.place.offset, false, &neighbours);
    VEC_EACH (instruction, neighbours) {
        struct site site = blank;
        if ((site.instructions = share_of(instruction, recipe, event, &site)))
            VEC_PUSH(*parts, site);
    }
    VEC_FREE(neighbours);
}

static void add_part(struct tally *tally, struct site site, int figure, int64_t amount)
{
    site.instructions = 0;
    if (figure_is_arithmetic(figure)) {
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
                  uint32_t region, const struct recipe *recipe, const struct recipe_event *event,
                  int64_t count)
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
        find_parts(module, blank, recipe, event, &parts);
    VEC_EACH (part, parts)
        shares += part->instructions;
    VEC_EACH (part, parts) {
        int64_t own = (int64_t)((__int128)amount * part->instructions / MAX(shares, 1));
        add_part(tally, *part, event->figure, own);
        amount -= own;
        shares -= part->instructions;
    }
    /* Readable code with no such access nearby: the sample slid out of a call or a return. */
    if (!figure_is_arithmetic(event->figure) && event->figure < FIGURE_L2_READ &&
        module->kind != MODULE_GENERATED && instruction_set_of_host())
        blank.access_bytes = sizeof(void *);
    if (!parts.count)
        add_part(tally, blank, event->figure, amount);
    VEC_FREE(parts);
}
