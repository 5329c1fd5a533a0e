/* Replacing an open file's text with a decoded copy. */
#ifndef SOURCE_DECODING_H
#define SOURCE_DECODING_H

#include "source/text_file.h"

cube_status decoding_undo_gzip(text_file *file, const runtime *runtime, cube_error *error);

/* To UTF-8, from an encoding that iconv knows. */
cube_status decoding_convert(text_file *file, const char *encoding, const runtime *runtime,
                             cube_error *error);

#endif
