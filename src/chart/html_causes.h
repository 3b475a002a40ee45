/* A kernel's causes and further fixes, as the HTML report shows them under its advice. */
#pragma once

#include "model/explanation.h"

#include <stdio.h>

void html_write_causes(const struct explanation *explanation, FILE *out);
/* An item of the list of advice, if the row is explained. */
void html_write_row(const char *name, const struct row_explanation *explanation, FILE *out);
