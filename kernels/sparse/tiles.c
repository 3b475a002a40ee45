/*
 * SpMV blocked for the cache. A band of rows is small enough for its results to stay in L1, and its
 * entries run by column, so X is read in order and short rows cost no mispredicted branches.
 */
#include "product.h"

#include <string.h>

#define ROW_BITS 12
#define COLUMN_BITS (32 - ROW_BITS)
#define MAX_BAND_ROWS ((size_t)1 << ROW_BITS)
#define TILE_COLUMNS ((size_t)1 << COLUMN_BITS)
#define LINE_ENTRIES 8
#define ENTRIES_AHEAD 192
#define X_AHEAD 64

struct tile_entry {
    uint32_t place; /* within the tile: the column, above ROW_BITS of the row */
    float value;
};

static size_t parts(size_t whole, size_t part)
{
    return (whole + part - 1) / part;
}

static size_t tile_of(const struct tiles *tiles, size_t row, size_t column)
{
    return row / tiles->band_rows * tiles->across + column / TILE_COLUMNS;
}

struct tiles tiles_make(const struct matrix *matrix, size_t threads)
{
    size_t rows = MAX(matrix->rows, 1), bands = threads * parts(rows, threads * MAX_BAND_ROWS);
    struct tiles tiles = {parts(rows, bands), parts(matrix->columns, TILE_COLUMNS)};
    tiles.start = array_make(bands * tiles.across + 2);
    tiles.entries = array_make(2 * matrix_entries(matrix));

    /* The same counting sort as for compressed rows. */
    for (size_t row = 0; row < matrix->rows; row++)
        for (size_t at = matrix->start[row]; at < matrix->start[row + 1]; at++)
            tiles.start[tile_of(&tiles, row, matrix->column[at]) + 2]++;
    for (size_t tile = 0; tile < bands * tiles.across; tile++)
        tiles.start[tile + 2] += tiles.start[tile + 1];
    struct matrix transpose = matrix_transpose(matrix);
    for (size_t column = 0; column < transpose.rows; column++) {
        for (size_t at = transpose.start[column]; at < transpose.start[column + 1]; at++) {
            size_t row = transpose.column[at];
            size_t place = column % TILE_COLUMNS << ROW_BITS | row % tiles.band_rows;
            tiles.entries[tiles.start[tile_of(&tiles, row, column) + 1]++] =
                (struct tile_entry){(uint32_t)place, transpose.value[at]};
        }
    }
    matrix_free(&transpose);
    return tiles;
}

void tiles_free(struct tiles *tiles)
{
    free(tiles->start);
    free(tiles->entries);
    *tiles = (struct tiles){0};
}

INLINE void add_term(struct tile_entry entry, const float *x, float *y)
{
    y[entry.place % MAX_BAND_ROWS] += entry.value * x[entry.place >> ROW_BITS];
}

void spmv_blocked(const struct product *product, size_t first, size_t end)
{
    const struct tiles *tiles = &product->tiles;
    for (size_t row = first; row < end; row += tiles->band_rows) {
        float *y = memset(product->y + row, 0, MIN(tiles->band_rows, end - row) * sizeof *y);
        for (size_t column = 0; column < product->a.columns; column += TILE_COLUMNS) {
            const uint32_t *start = tiles->start + tile_of(tiles, row, column);
            const struct tile_entry *entries = tiles->entries;
            const float *x = product->x + column;
            size_t at = start[0], stop = start[1];
            for (; at + LINE_ENTRIES <= stop; at += LINE_ENTRIES) {
                __builtin_prefetch(entries + at + ENTRIES_AHEAD);
                __builtin_prefetch(x + (entries[at + X_AHEAD].place >> ROW_BITS));
                for (size_t i = 0; i < LINE_ENTRIES; i++)
                    add_term(entries[at + i], x, y);
            }
            for (; at < stop; at++)
                add_term(entries[at], x, y);
        }
    }
}
