#include "chart/html_causes.h"

#include "chart/markup.h"
#include "model/advice.h"
#include "report/cells.h"
#include "util/text.h"

#define LABELLED_SHARE 0.12

void html_write_causes(const struct explanation *explanation, FILE *out)
{
    const char *summary = cell_causes(explanation);
    if (!summary)
        return;
    fprintf(out, "<div class=\"causes\" role=\"img\" aria-label=\"%s\">", summary);
    for (int cause = 0; cause < CAUSE_COUNT; cause++) {
        double share = fmin(explanation->causes[cause], 1);
        const char *text = explanation->causes[cause] > 0
                               ? text_format("%s %s", cause_names[cause], cell_percent(share))
                               : NULL;
        if (text)
            fprintf(out, "<span class=\"cause-%s\" style=\"width: %.2f%%\" title=\"%s\">%s</span>",
                    cause_names[cause], 100 * share, text, share >= LABELLED_SHARE ? text : "");
    }
    fputs("</div>", out);
    for (size_t i = 1; i < explanation->fixes.count; i++)
        markup_element("p", text_format("Or: %s", advice_on_fix(&explanation->fixes.items[i])),
                       out);
}

void html_write_row(const char *name, const struct row_explanation *explanation, FILE *out)
{
    if (!explanation->why)
        return;
    fprintf(out, "<li><span class=\"name\">%s</span> ", name);
    markup_text(advice_on_row(explanation), out);
    fputs("</li>\n", out);
}
