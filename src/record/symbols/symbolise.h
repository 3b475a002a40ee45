/* The last step of recording: copies from the program's files all that analysis will need. */
#pragma once

#include "recording/recording.h"

/*
 * Fills `recording->code`, and gives each sample and count its function. To keep the recording
 * small, only hot functions keep their counts instruction by instruction. No sum changes.
 */
void symbolise(struct recording *recording);
