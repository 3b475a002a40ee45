#include "analyse/flow.h"

struct line {
    uint64_t address, target;
    bool leads, branches, falls_through, jumps_anywhere;
};
typedef VEC(struct line) line_list;
typedef VEC(uint32_t) index_list;

struct node {
    index_list before, after;
    uint32_t order; /* in a postorder from the entry, from 1; 0 if it cannot be reached */
    uint32_t dominator, seen_by;
    uint32_t first, size; /* its subtree, in a preorder of the dominator tree */
};

/* Padding behind a jump is left out: it would look like a way into the loop that follows it. */
static void list_lines(const struct instruction_set *set, const uint8_t *bytes, size_t length,
                       uint64_t address, line_list *lines)
{
    struct instruction_summary instruction;
    bool reached = true, leads = true;
    for (size_t at = 0; at < length; at = instruction.end - address) {
        if (!set->summarise(bytes + at, length - at, address + at, &instruction))
            return;
        enum control_flow flow = instruction.flow;
        if (!reached && flow == FLOW_PADDING)
            continue;
        reached = flow == FLOW_ONWARD || flow == FLOW_PADDING || flow == FLOW_BRANCH;
        VEC_PUSH(*lines, (struct line){address + at, instruction.target, leads,
                                       .branches = flow == FLOW_BRANCH || flow == FLOW_JUMP,
                                       .falls_through = reached,
                                       .jumps_anywhere = flow == FLOW_INDIRECT_JUMP});
        leads = flow == FLOW_BRANCH || !reached;
    }
}

static uint32_t block_at(const struct flow *flow, uint64_t address)
{
    size_t count = VEC_COUNT_UP_TO(flow->blocks, address);
    return count && address <= flow->blocks.items[count - 1].last ? (uint32_t)count - 1 : NO_INDEX;
}

static void connect(struct flow *flow, struct node *nodes, uint32_t from, uint32_t to)
{
    if (to >= flow->blocks.count)
        return;
    VEC_PUSH(flow->edges, (struct flow_edge){from, to, false});
    VEC_PUSH(nodes[from].after, to);
    VEC_PUSH(nodes[to].before, from);
}

static struct node *make_graph(line_list *lines, struct flow *flow)
{
    VEC_EACH (line, *lines) {
        size_t count = line->branches ? VEC_COUNT_UP_TO(*lines, line->target) : 0;
        if (count && lines->items[count - 1].address == line->target)
            lines->items[count - 1].leads = true;
    }
    VEC_EACH (line, *lines) {
        if (line->leads || !flow->blocks.count)
            VEC_PUSH(flow->blocks, (struct flow_block){line->address, 0, NO_INDEX});
        VEC_LAST(flow->blocks).last = line->address;
    }
    struct node *nodes = alloc_zeroed(flow->blocks.count, sizeof *nodes);
    index_list switches = {0};
    VEC_EACH (last, *lines) {
        uint32_t i = block_at(flow, last->address);
        if (i == NO_INDEX || flow->blocks.items[i].last != last->address)
            continue;
        if (last->branches)
            connect(flow, nodes, i, block_at(flow, last->target));
        if (last->falls_through)
            connect(flow, nodes, i, i + 1);
        if (last->jumps_anywhere)
            VEC_PUSH(switches, i);
    }
    /* A block that nothing leads to is a case of the nearest switch before it. */
    for (uint32_t i = 1, next = 0; switches.count && i < flow->blocks.count; i++) {
        next += next + 1 < switches.count && switches.items[next + 1] < i;
        if (!nodes[i].before.count)
            connect(flow, nodes, switches.items[next], i);
    }
    VEC_FREE(switches);
    return nodes;
}

static void list_postorder(struct node *nodes, index_list *order)
{
    struct visit {
        uint32_t node, next;
    };
    VEC(struct visit) stack = {0};
    VEC_GROW(stack, 1);
    nodes[0].seen_by = NO_INDEX;
    while (stack.count) {
        struct node *node = &nodes[VEC_LAST(stack).node];
        if (VEC_LAST(stack).next == node->after.count) {
            VEC_PUSH(*order, stack.items[--stack.count].node);
            node->order = (uint32_t)order->count;
            continue;
        }
        uint32_t successor = node->after.items[VEC_LAST(stack).next++];
        if (!nodes[successor].seen_by) {
            nodes[successor].seen_by = NO_INDEX;
            VEC_GROW(stack, 1)->node = successor;
        }
    }
    VEC_FREE(stack);
}

static uint32_t common_dominator(const struct node *nodes, uint32_t a, uint32_t b)
{
    while (a != b) {
        uint32_t *deeper = nodes[a].order < nodes[b].order ? &a : &b;
        *deeper = nodes[*deeper].dominator;
    }
    return a;
}

/* A node comes before its dominator in postorder. */
static void number_dominator_tree(struct node *nodes, const index_list *order)
{
    VEC_EACH (index, *order) {
        struct node *node = &nodes[*index], *dominator = &nodes[node->dominator];
        node->size++;
        if (node == dominator)
            continue;
        node->first = dominator->size + 1; /* for now, from the dominator's */
        dominator->size += node->size;
    }
    for (size_t i = order->count; i > 1; i--) {
        struct node *node = &nodes[order->items[i - 2]];
        node->first += nodes[node->dominator].first;
    }
}

/* In constant time: unrolled code and static initialisers make the tree thousands deep. */
static bool dominates(const struct node *above, const struct node *below)
{
    return below->order && below->first - above->first < above->size;
}

/* The iterative method of Cooper, Harvey and Kennedy. */
static void find_dominators(struct node *nodes, size_t count)
{
    index_list order = {0};
    list_postorder(nodes, &order);
    for (size_t i = 1; i < count; i++)
        nodes[i].dominator = NO_INDEX;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = order.count; i > 1; i--) { /* the last is the entry */
            struct node *node = &nodes[order.items[i - 2]];
            uint32_t dominator = NO_INDEX;
            VEC_EACH (before, node->before)
                if (nodes[*before].dominator != NO_INDEX)
                    dominator = dominator == NO_INDEX ? *before
                                                      : common_dominator(nodes, dominator, *before);
            changed |= dominator != node->dominator;
            node->dominator = dominator;
        }
    }
    number_dominator_tree(nodes, &order);
    VEC_FREE(order);
}

static void add_loop(struct flow *flow, struct node *nodes, uint32_t header)
{
    struct flow_loop loop = {header, 0, 0};
    uint32_t number = (uint32_t)flow->loops.count;
    index_list body = {0};
    VEC_PUSH(body, header);
    nodes[header].seen_by = number;
    for (size_t i = 0; i < body.count; i++) {
        VEC_EACH (before, nodes[body.items[i]].before) {
            if (!nodes[*before].order || (!i && !dominates(&nodes[header], &nodes[*before])))
                continue;
            loop.latch = i ? loop.latch : MAX(loop.latch, flow->blocks.items[*before].last);
            if (nodes[*before].seen_by != number)
                VEC_PUSH(body, *before);
            nodes[*before].seen_by = number;
        }
    }
    loop.blocks = body.count;
    VEC_PUSH(flow->loops, loop);
    VEC_EACH (member, body) {
        uint32_t *innermost = &flow->blocks.items[*member].loop;
        if (*innermost == NO_INDEX || flow->loops.items[*innermost].blocks > loop.blocks)
            *innermost = number;
    }
    VEC_FREE(body);
}

void flow_analyse(const struct instruction_set *set, const uint8_t *bytes, size_t length,
                  uint64_t address, struct flow *flow)
{
    line_list lines = {0};
    struct hashmap headers = {0};
    *flow = (struct flow){0};
    list_lines(set, bytes, length, address, &lines);
    struct node *nodes = make_graph(&lines, flow);
    if (flow->blocks.count)
        find_dominators(nodes, flow->blocks.count);
    VEC_EACH (edge, flow->edges) {
        edge->back = dominates(&nodes[edge->to], &nodes[edge->from]);
        if (edge->back && hashmap_get(&headers, edge->to) == NO_INDEX) {
            hashmap_put(&headers, edge->to, 0);
            add_loop(flow, nodes, edge->to);
        }
    }
    for (size_t i = 0; i < flow->blocks.count; i++) {
        VEC_FREE(nodes[i].before);
        VEC_FREE(nodes[i].after);
    }
    free(nodes);
    hashmap_free(&headers);
    VEC_FREE(lines);
}

uint32_t flow_loop_at(const struct flow *flow, uint64_t address)
{
    uint32_t block = block_at(flow, address);
    return block == NO_INDEX ? NO_INDEX : flow->blocks.items[block].loop;
}

/* What enters a block leaves it, so an edge is known once it is the last unknown one at either end.
 */
void flow_count_entries(const struct flow *flow, const int64_t *block_runs, int64_t *entries)
{
    struct side {
        int64_t left;
        size_t unknown;
    } *out = alloc_zeroed(flow->blocks.count, sizeof *out),
      *in = alloc_zeroed(flow->blocks.count, sizeof *in);
    int64_t *taken = alloc_zeroed(flow->edges.count, sizeof *taken);
    for (size_t i = 0; i < flow->edges.count; i++) {
        const struct flow_edge *edge = &flow->edges.items[i];
        out[edge->from] = (struct side){block_runs[edge->from], out[edge->from].unknown + 1};
        in[edge->to] = (struct side){block_runs[edge->to], in[edge->to].unknown + 1 + !edge->to};
        taken[i] = -1;
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < flow->edges.count; i++) {
            struct side *from = &out[flow->edges.items[i].from], *to = &in[flow->edges.items[i].to];
            if (taken[i] >= 0 ||
                (from->unknown > 1 && to->unknown > 1 && from->left > 0 && to->left > 0))
                continue;
            taken[i] = MAX(MIN(from->left, to->left), 0);
            *from = (struct side){from->left - taken[i], from->unknown - 1};
            *to = (struct side){to->left - taken[i], to->unknown - 1};
            changed = true;
        }
    }
    for (size_t loop = 0; loop < flow->loops.count; loop++) {
        uint32_t header = flow->loops.items[loop].header;
        entries[loop] = block_runs[header];
        for (size_t i = 0; i < flow->edges.count && entries[loop] >= 0; i++)
            if (flow->edges.items[i].back && flow->edges.items[i].to == header)
                entries[loop] = taken[i] < 0 ? -1 : entries[loop] - taken[i];
    }
    free(taken);
    free(in);
    free(out);
}

void flow_free(struct flow *flow)
{
    VEC_FREE(flow->blocks);
    VEC_FREE(flow->edges);
    VEC_FREE(flow->loops);
}
