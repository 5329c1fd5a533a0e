/* Checking that text is UTF-8, as every reader of a result may assume. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include "base/common.h"

bool text_is_ascii(span text);

/* False for overlong forms, surrogates and code points past U+10FFFF too. */
bool text_is_utf8(span text);

#endif
