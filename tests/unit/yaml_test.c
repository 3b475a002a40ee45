#include "unit.h"

#include "formats/json.h"
#include "formats/yaml.h"
#include "util/file.h"
#include "util/hashmap.h"
#include "util/text.h"

#define ROUNDS 20000

static const char *const pieces[] = {
    " ",      "  ",     "\n",     "\n  ", ":",    ": ",         "- ",   "-",      "--",
    "---",    "...",    ",",      "[",    "]",    "{",          "}",    "#",      " #",
    "'",      "\"",     "\\",     "\\n",  "&a ",  "*a",         "!",    "|",      ">",
    "?",      "%",      "@",      "`",    "~",    "<<",         "\t",   "\r",     "a",
    "k",      "null",   "Null",   "no",   "1",    ".",          "/",    "é",      "\xc2\x85",
    "\u00a0", "\u2028", "\ufeff", "\x7f", "\x1b", "\U0001f680", "\xff", "\uffff", "a_longer_word"};

static uint64_t draw(uint64_t *seed, uint64_t below)
{
    return hash_mix(++*seed) % below;
}

static void assert_same(const struct node *a, const struct node *b, const char *text)
{
    for (; a && b; a = a->next, b = b->next) {
        if (a->kind != b->kind || !text_equal(a->key, b->key) || !text_equal(a->text, b->text))
            fail_msg("the trees differ for:\n%s", text);
        assert_same(a->first, b->first, text);
    }
    if (a || b)
        fail_msg("the trees differ in length for:\n%s", text);
}

static void build(struct tree *tree, const char *text)
{
    struct node *root = tree_add(tree, NULL, NULL, NODE_MAP);
    tree_add_string(tree, root, "name", text);
    struct node *list = tree_add(tree, root, "k", NODE_LIST);
    struct node *item = tree_add(tree, list, NULL, NODE_MAP);
    tree_add_string(tree, item, "a", "f<int, 2>::g(x)");
    tree_add_string(tree, tree_add(tree, item, "k", NODE_MAP), "b", text);
    tree_add(tree, item, "empty", NODE_LIST);
    tree_add_string(tree, list, NULL, text);
    struct node *inner = tree_add(tree, tree_add(tree, root, "map", NODE_MAP), "a", NODE_LIST);
    tree_add_string(tree, inner, NULL, text);
    tree_add_string(tree, inner, NULL, "1.5");
}

static const char *written(const struct tree *tree, bool json)
{
    struct buffer out;
    assert_true((json ? json_write : yaml_write)(tree->root, buffer_open(&out)));
    buffer_close(&out);
    const char *text = text_intern(out.bytes);
    buffer_free(&out);
    return text;
}

TEST(whatever_is_written_reads_back)
{
    uint64_t seed = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct tree tree = {0}, again;
        struct error error;
        const char *odd = "";
        for (uint64_t count = draw(&seed, 4); count > 0; count--)
            odd = text_format("%s%s", odd, pieces[draw(&seed, COUNT_OF(pieces))]);
        build(&tree, odd);
        const char *text = written(&tree, round % 4 == 0);
        if (!yaml_read_text(text, "text", &again, &error))
            fail_msg("%s\n%s", error.message, text);
        assert_same(tree.root, again.root, text);
        tree_free(&tree);
        tree_free(&again);
    }
}

TEST(numbers_are_short_and_keep_their_type)
{
    static const double numbers[] = {5, 0.1, 1 / 3.0, 1e6, 1.5e-7, 1e-5};
    struct tree tree = {0};
    struct node *list = tree_add(&tree, NULL, NULL, NODE_LIST);
    tree_add_count(&tree, list, NULL, INT64_MAX);
    ARRAY_EACH (number, numbers)
        tree_add_number(&tree, list, NULL, *number);
    assert_string_equal(written(&tree, false),
                        "[9223372036854775807, 5, 0.1, 0.333333, 1.0e+06, 1.5e-07, 1.0e-05]\n");
    assert_string_equal(written(&tree, true),
                        "[\n  9223372036854775807,\n  5,\n  0.1,\n  0.333333,\n"
                        "  1000000.0,\n  1.5e-7,\n  1e-5\n]\n");
    tree_free(&tree);
}

TEST_GROUP(yaml)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_is_written_reads_back),
        cmocka_unit_test(numbers_are_short_and_keep_their_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
