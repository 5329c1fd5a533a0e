#include "advisor/words.h"

#include "base/name.h"

#include <string.h>

enum {
    SHORTEST_PART = 3, /* of a word that is split or abbreviated */
    LONGEST_KNOWN = 24
};

static const char key_words[] = " id key code cd no nr num nbr number sk pk fk ref uuid guid ";
static const char table_noise[] = " dim dimension fact facts fct tbl table lookup lkp export stg ";
static const char counting_words[] = " n no nr num nbr number count total sum qty ";
static const char units[] = " usd eur gbp chf jpy cny cents kg km sold paid spent ytd ";

static const char *const vocabulary[] = {
    [MEANS_NOTHING] = " paid valid liquid hybrid humid grid update ",
    [MEANS_IDENTIFIER] =
        " id key code cd no nr num nbr number sk pk fk ref uuid guid sku upc ean isbn gtin zip "
        "plz account serial seq sequence index idx row line position version invoice ",
    [MEANS_PERIOD] = " year yr quarter qtr month week day weekday dow hour minute date dt period season ",
    [MEANS_LABEL] = " status type kind flag ind indicator priority rank grade tier level mode method channel "
                    "gender sex color colour currency series band stage reason source rep ",
    [MEANS_LEVEL] =
        " continent country nation region state province county district territory zone city town "
        "division department dept family category subcategory class subclass group segment "
        "brand manufacturer mfgr ",
    [MEANS_NAME] = " name title label description desc ",
    [MEANS_DETAIL] = " address street phone telephone mobile fax email mail url comment comments note notes "
                     "remark remarks password ssn iban fname lname surname firstname lastname fullname mi "
                     "contact latitude longitude lat lon lng zipcode postcode postal unnamed ",
    [MEANS_AMOUNT] = " amount amt total sum count cnt quantity qty revenue cost profit income spend value "
                     "volume weight fee tax discount freight salary pay net gross duration distance ",
    [MEANS_RATIO] =
        " price rate ratio percent percentage pct share avg average mean median min max age score "
        "rating temperature temp balance margin probability speed ",
};

static bool is_listed(const char *word, const char *list)
{
    size_t length = strlen(word);
    for (const char *at = list; length && (at = strstr(at + 1, word));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

bool words_among(words name, const char *list)
{
    for (size_t i = 0; i < name.count; i++)
        if (is_listed(name.items[i], list))
            return true;
    return false;
}

/* COUNT_OF(vocabulary) for an unknown word. */
static size_t look_up(const char *word)
{
    size_t entry = 0;
    while (entry < COUNT_OF(vocabulary) && !is_listed(word, vocabulary[entry]))
        entry++;
    return entry;
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static bool is_capital(char letter)
{
    return letter != ascii_lower(letter);
}

static bool is_letter(char letter)
{
    return (letter >= 'a' && letter <= 'z') || is_capital(letter) || (letter & 0x80);
}

/* Where a known ending starts, or 0. Most short words end other words by chance, as "age" does. */
static size_t find_ending(const char *word)
{
    size_t length = strlen(word);
    if (length > LONGEST_KNOWN || look_up(word) < COUNT_OF(vocabulary))
        return 0;
    for (size_t start = 2; start + 1 < length; start++) {
        const char *ending = word + start;
        size_t entry = length - start > SHORTEST_PART || is_listed(ending, " id key num qty amt ")
                           ? look_up(ending)
                           : COUNT_OF(vocabulary);
        if (entry < COUNT_OF(vocabulary) && (entry == MEANS_NOTHING || start >= SHORTEST_PART))
            return entry == MEANS_NOTHING ? 0 : start;
    }
    return 0;
}

static cube_status add_word(span text, arena *arena, words *split)
{
    char *word = arena_copy_text(arena, text.data, text.length);
    TRY_MEMORY(word);
    for (char *letter = word; *letter; letter++)
        *letter = ascii_lower(*letter);
    size_t start = find_ending(word);
    if (start)
        TRY(add_word((span){word, start}, arena, split));
    APPEND(split->items, split->count, arena, word + start);
    return CUBE_OK;
}

static bool continues_word(const char *at)
{
    if (is_digit(at[-1]) || !is_letter(*at))
        return is_digit(at[-1]) && is_digit(*at);
    return !is_capital(*at) || (is_capital(at[-1]) && (!is_letter(at[1]) || is_capital(at[1])));
}

cube_status words_split(const char *name, arena *arena, words *split)
{
    *split = (words){0};
    for (const char *start = name, *end; *start; start = end) {
        end = start + 1;
        if (!is_letter(*start) && !is_digit(*start))
            continue;
        while (continues_word(end))
            end++;
        TRY(add_word((span){start, (size_t)(end - start)}, arena, split));
    }
    return CUBE_OK;
}

cube_status words_of_table(const char *name, arena *arena, words *split)
{
    TRY(words_split(name, arena, split));
    size_t kept = 0;
    for (size_t i = 0; i < split->count; i++)
        if (!is_digit(split->items[i][0]) && !is_listed(split->items[i], table_noise))
            split->items[kept++] = split->items[i];
    split->count = kept ? kept : split->count;
    return CUBE_OK;
}

static bool ends_in(const char *word, const char *ending)
{
    size_t length = strlen(word);
    return length > strlen(ending) + 1 && strcmp(word + length - strlen(ending), ending) == 0;
}

static bool is_plural(const char *word)
{
    return ends_in(word, "s") && !ends_in(word, "ss") && !ends_in(word, "us") && !ends_in(word, "is");
}

static meaning word_meaning(const char *word)
{
    size_t entry = look_up(word);
    if (entry < COUNT_OF(vocabulary))
        return (meaning)entry;
    return is_plural(word) ? MEANS_AMOUNT : MEANS_NOTHING;
}

static bool only_qualifies(const char *word)
{
    return is_digit(word[0]) || is_listed(word, units) || (ends_in(word, "ed") && !word_meaning(word));
}

/* The word that says what the thing is: "day" in "day_of_month", and "units" in "units_shipped". */
static size_t find_head(words name)
{
    size_t head = 0;
    while (head + 1 < name.count && !is_listed(name.items[head + 1], " of in at for to on "))
        head++;
    while (head > 0 && only_qualifies(name.items[head]))
        head--;
    return head;
}

meaning words_meaning(words name)
{
    if (!name.count)
        return MEANS_NOTHING;
    size_t head = find_head(name);
    words before = {name.items, head};
    meaning own = word_meaning(name.items[head]);
    if (name.count > 1 && is_listed(name.items[0], " is has "))
        return MEANS_LABEL;
    if (is_listed(name.items[name.count - 1], " id key ") || is_listed(name.items[0], " id fk "))
        return MEANS_IDENTIFIER;
    if (is_listed(name.items[name.count - 1], " count amount ") && !words_among(name, " avg average "))
        return MEANS_AMOUNT;
    if (name.count > 1 && is_listed(name.items[0], counting_words) && (own != MEANS_IDENTIFIER || head == 0))
        return MEANS_AMOUNT;
    if (words_among(name, " per avg average mean pct percent "))
        return MEANS_RATIO;
    meaning qualifier = head ? word_meaning(name.items[head - 1]) : MEANS_NOTHING;
    bool names_the_qualifier = own == MEANS_NAME || own == MEANS_IDENTIFIER;
    if (names_the_qualifier &&
        (qualifier == MEANS_LEVEL || qualifier == MEANS_PERIOD || qualifier == MEANS_DETAIL))
        return qualifier;
    if (own == MEANS_NAME && words_among(before, " first last middle "))
        return MEANS_DETAIL;
    if (own == MEANS_RATIO && words_among(before, " extended total line "))
        return MEANS_AMOUNT;
    if (own == MEANS_AMOUNT && words_among(before, " unit list ") && !is_plural(name.items[head]))
        return MEANS_RATIO;
    return own;
}

words words_stem(words name)
{
    while (name.count && is_listed(name.items[name.count - 1], key_words))
        name.count--;
    if (name.count && is_listed(name.items[0], " id fk "))
        return (words){name.items + 1, name.count - 1};
    return name;
}

/* "categories" and "category" both start with "categor". */
static size_t root_length(const char *word)
{
    size_t ending = ends_in(word, "ies") ? 3 : is_plural(word) || ends_in(word, "y");
    return strlen(word) - ending;
}

static bool word_matches(const char *a, const char *b)
{
    size_t shorter = MIN(root_length(a), root_length(b));
    if (strncmp(a, b, shorter) != 0)
        return false;
    /* A word in its own right abbreviates nothing: "count" is not "country". */
    const char *short_one = root_length(a) == shorter ? a : b;
    return root_length(a) == root_length(b) ||
           (shorter > SHORTEST_PART && !is_digit(*a) && look_up(short_one) == COUNT_OF(vocabulary));
}

bool words_end_with(words name, words ending)
{
    if (!ending.count || ending.count > name.count)
        return false;
    for (size_t i = 0; i < ending.count; i++)
        if (!word_matches(name.items[name.count - ending.count + i], ending.items[i]))
            return false;
    return true;
}

bool words_match(words a, words b)
{
    return a.count == b.count && words_end_with(a, b);
}

bool words_include(words name, words parts)
{
    for (; name.count; name.count--)
        if (words_end_with(name, parts))
            return true;
    return false;
}

const char *words_join(words name, arena *arena)
{
    const char *joined = "";
    for (size_t i = 0; joined && i < name.count; i++)
        joined =
            arena_format(arena, "%s%s%s", joined, i && !is_digit(name.items[i][0]) ? "_" : "", name.items[i]);
    return joined;
}
