/* A recording with its nested lists laid flat, one list for each table. */
#pragma once

#include "recording/recording.h"

struct run_row {
    struct timing timing;
    bool timed; /* else it was only counted, and has only an outcome */
};

struct thread_row {
    uint32_t run, pid, tid;
};

struct sample_row {
    struct sample sample;
    uint32_t thread;
    int64_t microseconds;
};

struct line_row {
    struct source_line line;
    uint32_t function;
};

struct document_row {
    const char *name, *json;
};

struct rows {
    VEC(struct recording) recording; /* just one, which holds the lists that are flat already */
    VEC(struct document_row) documents;
    string_list files;
    VEC(struct run_row) runs;
    VEC(struct thread_row) threads;
    VEC(struct sample_row) samples;
    VEC(struct line_row) lines;
    VEC(struct witness_reading) witness;
};

/* The rows borrow the recording's lists. `files` is left for the writer to fill. */
void rows_from_recording(const struct recording *recording, struct rows *rows);
/* Moves the flat lists into `rows->recording`. On failure, `error` says what is inconsistent. */
bool rows_to_recording(struct rows *rows, struct error *error);
/* Frees all but what `rows->recording` holds. */
void rows_free(struct rows *rows);
