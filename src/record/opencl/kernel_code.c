#include "record/opencl/kernel_code.h"

#include "record/symbols/image.h"

#include "util/text.h"

#include <fcntl.h>
#include <string.h>

#define PREFIX "_pocl_kernel_"
#define SUFFIX "_workgroup"

const char *kernel_code_name(struct modules *modules, uint32_t index)
{
    struct module *module = &modules->list.items[index];
    if (module->examined)
        return module->device_kernel;
    module->examined = true;
    if (module->kind != MODULE_FILE || strstr(module->path, ".so."))
        return NULL;
    struct image *image =
        image_open(module->path, module->fd < 0 ? -1 : fcntl(module->fd, F_DUPFD_CLOEXEC, 0));
    const char *symbol = image ? image_symbol_like(image, PREFIX "*" SUFFIX) : NULL;
    if (symbol)
        module->device_kernel =
            text_slice(symbol + strlen(PREFIX), strlen(symbol) - strlen(PREFIX SUFFIX));
    image_close(image);
    return module->device_kernel;
}
