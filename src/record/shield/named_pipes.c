#include "record/shield/named_pipes.h"

#include "util/file.h"
#include "util/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* /dev/fd/63 and its like are inherited descriptors, which have a relay already. */
static bool is_named_pipe(const char *path)
{
    struct stat info;
    return !text_starts_with(path, "/dev/fd/") && !text_starts_with(path, "/dev/std") &&
           !text_starts_with(path, "/proc/") && !stat(path, &info) && S_ISFIFO(info.st_mode);
}

/* As in --input=NAME, or in a script that is given to sh -c. */
static bool mentions_named_pipe(const char *word)
{
    char *parts = alloc_format("%s", word), *rest = parts;
    bool found = is_named_pipe(word);
    for (const char *part; !found && (part = strsep(&rest, " \t\n=,:;<>|&()'\""));)
        found = is_named_pipe(part);
    free(parts);
    return found;
}

/* The nearest folders come first, and the search is cut short before it costs a noticeable time. */
static bool folder_holds_named_pipe(void)
{
    enum { MAX_ENTRIES = 3000 };
    VEC(char *) folders = {0};
    bool found = false;
    int seen = 0;
    VEC_PUSH(folders, alloc_format("."));
    for (size_t i = 0; i < folders.count; i++) {
        DIR *listing = found || seen > MAX_ENTRIES ? NULL : opendir(folders.items[i]);
        for (const struct dirent *entry;
             listing && seen++ < MAX_ENTRIES && (entry = readdir(listing));) {
            found |= entry->d_type == DT_FIFO;
            if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
                VEC_PUSH(folders, alloc_format("%s/%s", folders.items[i], entry->d_name));
        }
        if (listing)
            closedir(listing);
        free(folders.items[i]);
    }
    VEC_FREE(folders);
    return found;
}

bool named_pipes_are_near(char *const *argv)
{
    for (; *argv; argv++)
        if (mentions_named_pipe(*argv))
            return true;
    for (char **variable = environ; *variable; variable++)
        if (strchr(*variable, '=') && is_named_pipe(strchr(*variable, '=') + 1))
            return true;
    return folder_holds_named_pipe();
}

struct named_pipe *named_pipes_next(named_pipe_list *pipes, const char *path)
{
    VEC_EACH (pipe, *pipes) {
        if (!pipe->used && text_equal(pipe->path, path)) {
            pipe->used = true;
            return pipe;
        }
    }
    return NULL;
}

bool named_pipes_include(const named_pipe_list *pipes, const char *path)
{
    VEC_EACH (pipe, *pipes)
        if (text_equal(pipe->path, path))
            return true;
    return false;
}

/* Opened so, a named pipe neither blocks nor reports its end until a writer has come. */
int named_pipes_open(named_pipe_list *pipes, const char *path)
{
    struct named_pipe *recorded = named_pipes_next(pipes, path);
    if (recorded)
        return relay_replay(recorded->relay);
    int source = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), fd = -1;
    struct relay *relay = source < 0 ? NULL : relay_record(source, &fd);
    if (relay)
        VEC_PUSH(*pipes, (struct named_pipe){alloc_format("%s", path), relay, true, .holder = -1});
    file_close(&source);
    return fd;
}

void named_pipes_end_run(named_pipe_list *pipes)
{
    VEC_EACH (pipe, *pipes) {
        relay_stop(pipe->relay);
        file_close(&pipe->holder);
        pipe->used = false;
        pipe->opener = 0;
    }
}

void named_pipes_free(named_pipe_list *pipes)
{
    VEC_EACH (pipe, *pipes) {
        relay_destroy(pipe->relay);
        free(pipe->path);
    }
    VEC_FREE(*pipes);
}
