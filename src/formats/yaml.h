/* Trees to and from YAML, through libyaml. The readers take JSON too. */
#pragma once

#include "formats/tree.h"
#include "util/error.h"

#include <stdio.h>

/* `name` is for messages. The tree is to be freed whether or not these succeed. */
bool yaml_read_text(const char *text, const char *name, struct tree *tree, struct error *error);
bool yaml_read_file(const char *path, struct tree *tree, struct error *error);

/* False if the stream fails or memory runs out. */
bool yaml_write(const struct node *root, FILE *out);
bool yaml_write_file(const struct node *root, const char *path, struct error *error);
