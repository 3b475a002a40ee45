/* The name that a command's result goes by. */
#pragma once

/* The application or script, not the interpreter or launcher that starts it. Safe as a file name.
 */
const char *naming_for_command(char *const *argv);
