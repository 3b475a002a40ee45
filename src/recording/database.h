/*
 * A recording as an SQLite database; docs/recording.md has the schema. SQLite only ever sees bytes
 * in memory, so it takes no lock and leaves no journal, both of which go wrong on network file
 * systems.
 */
#pragma once

#include "recording/recording.h"
#include "util/file.h"

#define MAX_RECORDING_BYTES ((size_t)1 << 30)

enum database_kind {
    DATABASE_NONE,      /* no regular file, or one of another format */
    DATABASE_TOO_SHORT, /* SQLite, cut off before it says whose */
    DATABASE_FOREIGN,   /* SQLite, but not ours */
    DATABASE_RECORDING,
};

/* From the first bytes of a file, so a recording of this kind may yet be damaged. */
enum database_kind database_kind_of(const char *path);

bool database_encode(const struct recording *recording, struct buffer *bytes, struct error *error);

/*
 * These trust nothing: after success, every index and enum is in range and no sum of counts
 * overflows. They open none of the files that the recording names. `path` is for messages. The
 * recording is to be freed even on failure.
 */
bool database_load(const char *path, struct recording *recording, struct error *error);
bool database_decode(struct buffer *bytes, const char *path, struct recording *recording,
                     struct error *error);
/* The same, but for the checksums, which would stop a fuzzer and no one else who means harm. */
bool database_decode_unchecked(struct buffer *bytes, const char *path, struct recording *recording,
                               struct error *error);
