#include "record/choice.h"

#include "util/text.h"

static enum readiness try_backend(const struct collector *backend,
                                  const struct counting_request *request, struct choice *choice,
                                  struct error *why)
{
    enum readiness readiness = backend->open(request, &choice->offer, why);
    choice->backend = readiness == READY ? backend : NULL;
    return readiness;
}

void choice_close(struct choice *choice)
{
    if (choice->backend)
        choice->backend->close(choice->offer.state);
    choice->backend = NULL;
    choice->offer = (struct counting_offer){0};
}

void choice_fall_back(const struct counting_request *request, struct choice *choice,
                      const char *why)
{
    struct error second;
    choice_close(choice);
    choice->reason = text_format("Not by hardware counters: %s", why);
    if (try_backend(&translator_collector, request, choice, &second) != READY)
        choice->reason = text_format("%s Nor by translation: %s", choice->reason, second.message);
}

bool choice_make(const struct counting_request *request, struct choice *choice, struct error *error)
{
    const struct profiler_options *options = request->options;
    struct error why;
    *choice = (struct choice){.reason = "It was asked for."};
    if (options->events && !text_equal(options->backend, "auto") &&
        !text_equal(options->backend, "papi"))
        return BAD_INPUT(error,
                         "--events is for hardware counters, and cannot go with --backend %s",
                         options->backend);
    if (text_equal(options->backend, "none"))
        return true;
    if (text_equal(options->backend, "instrument"))
        return try_backend(&translator_collector, request, choice, error) == READY;
    enum readiness readiness = try_backend(&papi_collector, request, choice, &why);
    if (readiness == NOT_HERE && (options->events || text_equal(options->backend, "papi"))) {
        error_set(error, why.status,
                  why.status == STATUS_BAD_INPUT
                      ? "%s"
                      : "cannot use hardware counters: %s --backend instrument needs none.",
                  why.message);
        return false;
    }
    if (readiness == READY)
        choice->reason = text_format("Hardware counters work here: %s.", choice->offer.detail);
    else
        choice_fall_back(request, choice, why.message);
    return true;
}
