/* The outcome of a search, and of replaying trial logs. */
#pragma once

#include "report/report.h"
#include "tune/replay.h"

void view_journal(const struct journal *journal, enum report_format format, FILE *out);
void view_policy(const struct policy *policy, enum report_format format, FILE *out);
void view_replays(const struct replay *replays, size_t count, enum report_format format, FILE *out);
