#include "formats/yaml.h"

#include "util/file.h"
#include "util/text.h"

#include <ctype.h>
#include <string.h>
#include <yaml.h>

#define MAX_FLOW_STRING_BYTES 40

/* Whether some YAML reader could take this string, unquoted, for a number, a date or a boolean. */
static bool looks_typed(const char *text)
{
    static const char *const words[] = {"",    "~", "null", "true", "false", "yes",  "no",   "on",
                                        "off", "y", "n",    "=",    "<<",    ".inf", ".nan", NULL};
    const char *digits = text + strspn(text, "+-.");
    return isdigit((unsigned char)*digits) || text_find(text + strspn(text, "+-"), words) >= 0;
}

/* libyaml adds the quotes that syntax needs, but knows nothing of types. */
static bool emit_scalar(yaml_emitter_t *emitter, const char *text, bool is_string)
{
    yaml_event_t event;
    bool quoted = is_string && (looks_typed(text) || strchr(text, '\n'));
    return yaml_scalar_event_initialize(
               &event, NULL, NULL, (yaml_char_t *)text, (int)strlen(text), true, true,
               quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_PLAIN_SCALAR_STYLE) &&
           yaml_emitter_emit(emitter, &event);
}

/* Records of short scalars go on one line. */
static bool fits_a_line(const struct node *node)
{
    for (const struct node *child = node->first; child; child = child->next)
        if (child->kind >= NODE_LIST ||
            (child->kind == NODE_STRING && strlen(child->text) > MAX_FLOW_STRING_BYTES))
            return false;
    return true;
}

static bool emit_node(yaml_emitter_t *emitter, const struct node *node)
{
    if (node->kind < NODE_LIST)
        return emit_scalar(emitter, node->kind == NODE_NULL ? "null" : node->text,
                           node->kind == NODE_STRING);
    yaml_event_t event;
    bool map = node->kind == NODE_MAP, flow = fits_a_line(node);
    if (map)
        yaml_mapping_start_event_initialize(
            &event, NULL, NULL, true, flow ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE);
    else
        yaml_sequence_start_event_initialize(
            &event, NULL, NULL, true, flow ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE);
    bool ok = yaml_emitter_emit(emitter, &event);
    for (const struct node *child = node->first; ok && child; child = child->next)
        ok = (!map || emit_scalar(emitter, text_valid_utf8(child->key), true)) &&
             emit_node(emitter, child);
    (map ? yaml_mapping_end_event_initialize : yaml_sequence_end_event_initialize)(&event);
    return ok && yaml_emitter_emit(emitter, &event);
}

bool yaml_write(const struct node *root, FILE *out)
{
    yaml_emitter_t emitter;
    yaml_event_t event;
    if (!yaml_emitter_initialize(&emitter))
        return false;
    yaml_emitter_set_output_file(&emitter, out);
    yaml_emitter_set_unicode(&emitter, true);
    yaml_emitter_set_width(&emitter, -1);
    /* The end of the document flushes the emitter. */
    bool ok = yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING) &&
              yaml_emitter_emit(&emitter, &event) &&
              yaml_document_start_event_initialize(&event, NULL, NULL, NULL, true) &&
              yaml_emitter_emit(&emitter, &event) && emit_node(&emitter, root) &&
              yaml_document_end_event_initialize(&event, true) &&
              yaml_emitter_emit(&emitter, &event);
    yaml_emitter_delete(&emitter);
    return ok;
}

bool yaml_write_file(const struct node *root, const char *path, struct error *error)
{
    struct buffer text;
    bool ok =
        yaml_write(root, buffer_open(&text)) || FAIL(error, "cannot write %s: out of memory", path);
    buffer_close(&text);
    ok = ok && file_replace(path, &text, error);
    buffer_free(&text);
    return ok;
}
