/* Trees to and from JSON, through Jansson. */
#pragma once

#include "formats/tree.h"

#include <stdio.h>

/* False if the stream fails or memory runs out. */
bool json_write(const struct node *root, FILE *out);
/* Fills an empty tree, with no line numbers. False if it is not JSON, or is nested too deeply. */
bool json_read(const char *text, struct tree *tree);
