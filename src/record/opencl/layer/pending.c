/* Commands wait here, oldest first, until their events have times. */
#include "record/opencl/layer/layer.h"

#include <stdlib.h>
#include <unistd.h>

struct line {
    struct waiting {
        struct command command;
        struct waiting *newer;
    } * oldest, **end;
};

/* Copies stand apart, since each launch looks through them. */
static struct line launches = {NULL, &launches.oldest}, copies = {NULL, &copies.oldest};
static pid_t owner;
static int user_events_held;

static void add_copies(struct copies *sum, const struct copies *part)
{
    ADD(sum->bytes_to_device, part->bytes_to_device);
    ADD(sum->bytes_from_device, part->bytes_from_device);
    ADD(sum->count, part->count);
    ADD(sum->nanoseconds, part->nanoseconds);
}

void pending_book_copy(const struct command *copy)
{
    add_copies(&channel->records[0].copies, &copy->copies);
    if (copy->record)
        add_copies(&copy->record->copies, &copy->copies);
    else if (copy->buffer)
        add_copies(&copy->buffer->owed, &copy->copies);
}

void pending_charge(struct object *buffer, struct device_record *record)
{
    if (record)
        add_copies(&record->copies, &buffer->owed);
    buffer->owed = (struct copies){0};
    buffer->last_user = record;
    for (struct waiting *waiting = copies.oldest; waiting; waiting = waiting->newer) {
        if (waiting->command.buffer == buffer) {
            waiting->command.record = record;
            waiting->command.buffer = NULL;
        }
    }
}

/* False if it is still to run. */
static bool book(struct command *command)
{
    cl_int state = CL_COMPLETE;
    next->clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                         NULL);
    if (state > CL_COMPLETE)
        return false;
    int64_t nanoseconds =
        state == CL_COMPLETE ? opencl_event_nanoseconds(next, command->event) : -1;
    if (nanoseconds >= 0 && command->copies.count) {
        command->copies.nanoseconds = nanoseconds;
        pending_book_copy(command);
    } else if (nanoseconds >= 0) {
        ADD(command->record->finished, 1);
        ADD(command->record->nanoseconds, nanoseconds);
    }
    next->clReleaseEvent(command->event);
    return true;
}

/* Commands mostly finish in order, so the search stops after a few that have not. */
static void collect_line(struct line *line, size_t patience)
{
    struct waiting **place = &line->oldest;
    for (struct waiting *waiting; (waiting = *place) && patience;) {
        if (book(&waiting->command)) {
            *place = waiting->newer;
            free(waiting);
        } else {
            place = &waiting->newer;
            patience--;
        }
    }
    if (!*place)
        line->end = place;
}

static void collect(size_t patience)
{
    layer_lock();
    collect_line(&launches, patience);
    collect_line(&copies, patience);
    layer_unlock();
}

static void collect_at_exit(void)
{
    if (getpid() == owner)
        collect(SIZE_MAX);
}

void pending_add(struct command command, cl_event *wanted)
{
    struct waiting *waiting = malloc(sizeof *waiting);
    if (!waiting)
        abort();
    *waiting = (struct waiting){command};
    if (wanted)
        next->clRetainEvent(*wanted = command.event);
    layer_lock();
    /* Registered after the driver's own handlers, it runs before them. */
    if (!owner && !atexit(collect_at_exit))
        owner = getpid();
    struct line *line = command.copies.count ? &copies : &launches;
    *line->end = waiting;
    line->end = &waiting->newer;
    layer_unlock();
    collect(1);
}

static cl_int finish(cl_command_queue queue)
{
    cl_int status = next->clFinish(queue);
    collect(SIZE_MAX);
    return status;
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
    cl_int status = next->clWaitForEvents(count, events);
    collect(8);
    return status;
}

static cl_int release_context(cl_context context)
{
    collect(8);
    return next->clReleaseContext(context);
}

static cl_event create_user_event(cl_context context, cl_int *status)
{
    cl_event event = next->clCreateUserEvent(context, status);
    __atomic_fetch_add(&user_events_held, event != NULL, __ATOMIC_RELAXED);
    return event;
}

static cl_int set_user_event(cl_event event, cl_int state)
{
    cl_int status = next->clSetUserEventStatus(event, state);
    __atomic_fetch_sub(&user_events_held, !status, __ATOMIC_RELAXED);
    return status;
}

bool pending_may_be_held(void)
{
    return __atomic_load_n(&user_events_held, __ATOMIC_RELAXED) > 0;
}

void pending_install(cl_icd_dispatch *table)
{
    table->clFinish = finish;
    table->clWaitForEvents = wait_for_events;
    table->clReleaseContext = release_context;
    table->clCreateUserEvent = create_user_event;
    table->clSetUserEventStatus = set_user_event;
}
