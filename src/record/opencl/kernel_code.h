/* Tells OpenCL's code from the program's own. PoCL compiles each kernel into a library by itself.
 */
#pragma once

#include "recording/modules.h"

/* The OpenCL kernel that a module is the code of, or NULL. It is kept in the module. */
const char *kernel_code_name(struct modules *modules, uint32_t index);
