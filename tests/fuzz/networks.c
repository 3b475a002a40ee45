#include "fuzz.h"

#include "network/bounds.h"
#include "network/view.h"

void fuzz_onnx(const struct fuzz_input *input)
{
    static struct document gpu;
    struct network network = {0};
    struct estimate estimate = {0};
    struct error error;
    if (!gpu.path && !document_load("a100", &gpu, &error))
        abort();
    const struct machine *machine = &gpu.profile.machine;
    const struct estimate_settings settings = {machine, machine_main_device(machine), 1, ABSENT,
                                               NAN};
    if (network_load(input->path, &(struct network_settings){0}, &network, &error) &&
        estimate_network(&network, "net", &settings, &estimate, &error)) {
        view_network(&estimate, true, TABLE_TEXT, input->nowhere);
        view_network_data(&estimate, REPORT_JSON, input->nowhere);
        struct profile profile = bounds_profile(&estimate);
        profile.machine = machine_blank();
        profile_free(&profile);
    }
    estimate_free(&estimate);
    network_free(&network);
}
