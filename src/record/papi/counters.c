#include "record/papi/counters.h"

#include "record/papi/agent/library.h"
#include "util/file.h"
#include "util/process.h"
#include "util/text.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __aarch64__
#define DEFAULT_RELATIVE "arm_n1"
#else
#define DEFAULT_RELATIVE "skx"
#endif

static int try_event(uint32_t type, uint64_t config)
{
    struct perf_event_attr attributes = {.size = sizeof attributes,
                                         .type = type,
                                         .config = config,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1};
    int fd = (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? errno : close(fd);
}

bool counters_permitted(struct error *why)
{
    const char *paranoid = file_first_line("/proc/sys/kernel/perf_event_paranoid");
    int cause = try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    if (paranoid && strtol(paranoid, NULL, 10) > 2) /* PAPI then refuses even root */
        return FAIL(why,
                    "perf_event_paranoid is %s. Have it lowered: `sudo sysctl "
                    "kernel.perf_event_paranoid=2`.",
                    paranoid);
    if (cause == EPERM || cause == EACCES || (cause == ENOSYS && paranoid))
        return FAIL(why,
                    "perf_event_open is denied (%s), most likely by a container's seccomp filter. "
                    "Start the container with --cap-add=PERFMON.",
                    strerror(cause));
    return !cause ||
           FAIL(why, "this kernel has no perf events (%s). Use one built with CONFIG_PERF_EVENTS.",
                strerror(cause));
}

bool counters_exist(struct error *why)
{
    return counters_permitted(why) &&
           (!try_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS) ||
            FAIL(why, "there are no hardware counters: this VM or kernel exposes no PMU. Use bare "
                      "metal, or a VM with its virtual PMU turned on."));
}

struct planning {
    const struct recipe *recipe;
    const bool *wanted;
    struct event_set_spec empty;
    struct counter_plan plan;
    bool started;
};

/* Only adding, starting and reading tells whether events fit together. */
static bool set_works(const struct event_set_spec *spec)
{
    int set, codes[MAX_EVENTS];
    long long totals[MAX_EVENTS];
    bool ok = !library_make_set(spec, &set, codes) && !papi.PAPI_start(set);
    ok = ok && !papi.PAPI_stop(set, totals);
    library_drop_set(&set);
    return ok;
}

/* A relative's table may give a known name another meaning, so then the raw code comes first. */
static const char *spelling_of(const struct recipe_event *event, bool posing)
{
    int code;
    bool generic =
        text_starts_with(event->name, "perf::") || text_starts_with(event->name, "perf_raw::");
    if ((!posing || generic || event->extra_register) && !library_event_code(event->name, &code))
        return event->name;
    const char *raw = text_format("r%llx", (unsigned long long)event->raw);
    return event->raw != ABSENT && !event->extra_register && !library_event_code(raw, &code) ? raw
                                                                                             : NULL;
}

static bool place_in_run(struct counter_plan *plan, size_t index, int run, const char *spelling)
{
    struct event_set_spec *set = &plan->sets[run];
    int position = 0;
    while (position < set->count && !text_equal(set->events[position], spelling))
        position++;
    if (position == set->count) {
        snprintf(set->events[set->count++], EVENT_NAME_BYTES, "%s", spelling);
        if (!set_works(set)) {
            set->count--;
            return false;
        }
    }
    plan->events[index].run = run;
    plan->events[index].position = position;
    plan->runs = MAX(plan->runs, run + 1);
    return true;
}

static void place(struct planning *planning, size_t index, const char *spelling)
{
    struct counter_plan *plan = &planning->plan;
    for (size_t earlier = 0; earlier < index; earlier++) {
        int run = plan->events[earlier].run;
        if (run != ABSENT &&
            text_equal(plan->sets[run].events[plan->events[earlier].position], spelling)) {
            plan->events[index] = plan->events[earlier];
            return;
        }
    }
    plan->sets[plan->runs] = planning->empty;
    int last = planning->empty.multiplexed ? 0 : plan->runs;
    for (int run = 0; run <= last && !place_in_run(plan, index, run, spelling); run++)
        continue;
}

static bool plan_in_child(void *context, struct error *error)
{
    struct planning *planning = context;
    const struct recipe *recipe = planning->recipe;
    const char *missing = library_load();
    if (missing)
        return FAIL(
            error,
            "%s. Install PAPI (`apt install libpapi-dev`), or name its library in ROOFLINE_PAPI.",
            missing);
    int result = library_start(planning->empty.relative);
    if (result)
        return FAIL(error,
                    "PAPI cannot use this CPU's counters (%s). `papi_component_avail` says why.",
                    papi.PAPI_strerror(result));
    planning->started = true;
    bool posing = planning->empty.relative[0];
    VEC_EACH (event, recipe->events) {
        size_t index = (size_t)(event - recipe->events.items);
        const char *spelling = spelling_of(event, posing);
        planning->plan.events[index].run = ABSENT;
        if (!spelling && !recipe->builtin)
            return BAD_INPUT(
                error, "%s:%d: unknown event \"%s\"%s", recipe->origin, event->line, event->name,
                posing ? ": libpfm does not know this CPU, so give the event's `raw` code"
                       : ". `papi_native_avail` lists this CPU's events.");
        if (spelling && planning->wanted[event->figure])
            place(planning, index, spelling);
    }
    return planning->plan.runs ||
           (counters_exist(error) && FAIL(error,
                                          "none of the events of %s can be counted here. Is "
                                          "another profiler holding the counters?",
                                          recipe->name));
}

bool counters_plan(const struct recipe *recipe, const bool wanted[FIGURE_COUNT], bool multiplexed,
                   struct counter_plan *plan, struct error *error)
{
    struct planning *planning = alloc_zeroed(1, sizeof *planning);
    *planning = (struct planning){recipe, wanted, .empty.multiplexed = multiplexed};
    VEC_EACH (event, recipe->events)
        if (event->replace_extra.from != ABSENT)
            planning->empty.replacements[event - recipe->events.items] = event->replace_extra;
    bool ok = process_isolate(plan_in_child, planning, sizeof *planning, error);
    if (!ok && !planning->started) {
        snprintf(planning->empty.relative, EVENT_NAME_BYTES, "%s",
                 recipe->relative ? recipe->relative : DEFAULT_RELATIVE);
        ok = process_isolate(plan_in_child, planning, sizeof *planning, error);
    }
    *plan = planning->plan;
    free(planning);
    return ok;
}
