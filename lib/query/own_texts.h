/* Uniting the dictionaries of a field with many distinct texts costs as much as several scans. Until that
 * much has been read, a scan of the rows decodes each segment's texts by its own dictionary. */
#ifndef QUERY_OWN_TEXTS_H
#define QUERY_OWN_TEXTS_H

#include "query/star_reader.h"

/* Whether a reader of rows should read this text field so. */
bool own_texts_suit(const star_reader *reader, uint32_t field);

/* Gives such columns the dictionaries of the segments that the scan reads. */
cube_status own_texts_load(const star_reader *reader, const scan *scan);

#endif
