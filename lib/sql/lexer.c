#include "sql/lexer.h"

#include "base/name.h"
#include "column/scanner.h"

#include <string.h>

enum {
    KEYWORD_SIZE = 16,
    MOST_KEYWORDS_A_LETTER = 8
};

typedef struct keyword {
    char text[KEYWORD_SIZE]; /* padded with NULs, so that it compares as two machine words */
    token_kind kind;
    const char *feature;
} keyword;

#define UNDER(letter) [(letter) - 'a']

/* The reserved words, by first letter. */
// clang-format off
static const keyword keywords['z' - 'a' + 1][MOST_KEYWORDS_A_LETTER] = {
    UNDER('a') = {{"and", TOKEN_AND, NULL}, {"as", TOKEN_AS, NULL}, {"asc", TOKEN_ASC, NULL},
                  {"all", TOKEN_ALL, NULL}, {"any", TOKEN_ANY, NULL},
                  {"anti", TOKEN_UNSUPPORTED, "ANTI JOIN"}, {"asof", TOKEN_UNSUPPORTED, "ASOF JOIN"},
                  {"array", TOKEN_UNSUPPORTED, "ARRAY"}},
    UNDER('b') = {{"between", TOKEN_BETWEEN, NULL}},
    UNDER('c') = {{"case", TOKEN_CASE, NULL}, {"cast", TOKEN_CAST, NULL}, {"cross", TOKEN_CROSS, NULL},
                  {"collate", TOKEN_UNSUPPORTED, "COLLATE"}},
    UNDER('d') = {{"desc", TOKEN_DESC, NULL}, {"distinct", TOKEN_DISTINCT, NULL}},
    UNDER('e') = {{"else", TOKEN_ELSE, NULL}, {"end", TOKEN_END, NULL}, {"except", TOKEN_EXCEPT, NULL}},
    UNDER('f') = {{"from", TOKEN_FROM, NULL}, {"false", TOKEN_FALSE, NULL}, {"fetch", TOKEN_FETCH, NULL},
                  {"full", TOKEN_FULL, NULL}, {"for", TOKEN_FOR, NULL}},
    UNDER('g') = {{"group", TOKEN_GROUP, NULL}, {"glob", TOKEN_UNSUPPORTED, "GLOB"}},
    UNDER('h') = {{"having", TOKEN_HAVING, NULL}},
    UNDER('i') = {{"in", TOKEN_IN, NULL}, {"is", TOKEN_IS, NULL}, {"inner", TOKEN_INNER, NULL},
                  {"ilike", TOKEN_ILIKE, NULL}, {"intersect", TOKEN_INTERSECT, NULL},
                  {"into", TOKEN_UNSUPPORTED, "SELECT INTO"}, {"isnull", TOKEN_UNSUPPORTED, "ISNULL (write IS NULL)"}},
    UNDER('j') = {{"join", TOKEN_JOIN, NULL}},
    UNDER('l') = {{"left", TOKEN_LEFT, NULL}, {"like", TOKEN_LIKE, NULL}, {"limit", TOKEN_LIMIT, NULL},
                  {"lateral", TOKEN_UNSUPPORTED, "LATERAL"}},
    UNDER('n') = {{"not", TOKEN_NOT, NULL}, {"null", TOKEN_NULL, NULL},
                  {"natural", TOKEN_NATURAL, NULL}, {"notnull", TOKEN_UNSUPPORTED, "NOTNULL (write IS NOT NULL)"}},
    UNDER('o') = {{"on", TOKEN_ON, NULL}, {"or", TOKEN_OR, NULL}, {"order", TOKEN_ORDER, NULL},
                  {"offset", TOKEN_OFFSET, NULL}, {"outer", TOKEN_OUTER, NULL},
                  {"overlaps", TOKEN_UNSUPPORTED, "OVERLAPS"}},
    UNDER('p') = {{"pivot", TOKEN_UNSUPPORTED, "PIVOT"}, {"positional", TOKEN_UNSUPPORTED, "POSITIONAL JOIN"}},
    UNDER('q') = {{"qualify", TOKEN_QUALIFY, NULL}},
    UNDER('r') = {{"right", TOKEN_RIGHT, NULL}},
    UNDER('s') = {{"select", TOKEN_SELECT, NULL}, {"semi", TOKEN_UNSUPPORTED, "SEMI JOIN"},
                  {"similar", TOKEN_UNSUPPORTED, "SIMILAR TO (write LIKE or regexp_full_match)"}, {"some", TOKEN_ANY, NULL}},
    UNDER('t') = {{"then", TOKEN_THEN, NULL}, {"true", TOKEN_TRUE, NULL},
                  {"tablesample", TOKEN_UNSUPPORTED, "TABLESAMPLE"}},
    UNDER('u') = {{"using", TOKEN_USING, NULL}, {"union", TOKEN_UNION, NULL},
                  {"unpivot", TOKEN_UNSUPPORTED, "UNPIVOT"}},
    UNDER('w') = {{"where", TOKEN_WHERE, NULL}, {"when", TOKEN_WHEN, NULL}, {"with", TOKEN_WITH, NULL},
                  {"window", TOKEN_WINDOW, NULL}},
};
// clang-format on

static bool is_letter(char byte)
{
    return (unsigned)((byte | 0x20) - 'a') <= 'z' - 'a';
}

static bool starts_word(char byte)
{
    return is_letter(byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

/* Each reader below sets the token's kind, and returns its end. */
static const char *take(const char *end, token_kind kind, sql_token *token)
{
    token->kind = kind;
    return end;
}

static const char *reject(const char *at, const char *problem, sql_token *token)
{
    token->problem = problem;
    return take(at, TOKEN_INVALID, token);
}

static const keyword *find_keyword(const char *word, size_t length)
{
    if (length >= KEYWORD_SIZE || !is_letter(word[0]))
        return NULL;
    char lower[KEYWORD_SIZE] = {0};
    for (size_t i = 0; i < length; i++)
        lower[i] = ascii_lower(word[i]);
    const keyword *candidates = keywords[ascii_lower(word[0]) - 'a'];
    for (size_t i = 0; i < MOST_KEYWORDS_A_LETTER && candidates[i].text[0]; i++)
        if (candidates[i].text[1] == lower[1] && memcmp(candidates[i].text, lower, KEYWORD_SIZE) == 0)
            return &candidates[i];
    return NULL;
}

static const char *read_word(const char *start, sql_token *token)
{
    const char *end = start + 1;
    while (starts_word(*end) || ascii_is_digit(*end) || *end == '$')
        end++;
    const keyword *reserved = find_keyword(start, (size_t)(end - start));
    if (!reserved)
        return take(end, TOKEN_WORD, token);
    token->problem = reserved->feature;
    return take(end, reserved->kind, token);
}

static const char *skip_digits(const char *at)
{
    while (ascii_is_digit(*at))
        at++;
    return at;
}

static const char *read_number(const char *start, sql_token *token)
{
    const char *end = take(skip_digits(start), TOKEN_INTEGER, token);
    if (*end == '.')
        end = take(skip_digits(end + 1), TOKEN_DECIMAL, token);
    if (ascii_lower(*end) == 'e') {
        const char *exponent = end + 1 + (end[1] == '+' || end[1] == '-');
        if (ascii_is_digit(*exponent))
            end = take(skip_digits(exponent), TOKEN_FLOAT, token);
    }
    /* Otherwise 0x10 and 1_000 would be a number and its alias. */
    if (starts_word(*end) || *end == '.')
        return reject(start, "malformed number; write plain digits, or put a name in double quotes", token);
    return end;
}

static const char *read_quoted(const char *start, sql_token *token)
{
    bool is_string = *start == '\'';
    const char *quote = strchr(start + 1, *start);
    while (quote && quote[1] == *start)
        quote = strchr(quote + 2, *start);
    if (!quote)
        return reject(
            start, is_string ? "this string has no closing quote" : "this name has no closing quote", token);
    if (!is_string && quote == start + 1)
        return reject(start, "a name cannot be empty; text goes in single quotes", token);
    return take(quote + 1, is_string ? TOKEN_STRING : TOKEN_QUOTED_NAME, token);
}

static const char *read_unknown_symbol(const char *at, sql_token *token)
{
    switch (*at) {
    case '?':
    case '$':
    case '@':
        return reject(at, "numbered parameters, $name and @name are not supported yet; use ? or :name",
                      token);
    case ':':
        return reject(at, "a :name needs the parameters to be given by name; else write ?", token);
    case '[':
        return reject(at, "lists and [names] are not supported yet; put names in double quotes", token);
    default:
        return reject(at, strchr("!&~", *at) ? "this operator is not supported yet" : "unexpected character",
                      token);
    }
}

/* `tilde` may follow a "!" at the token's start. PostgreSQL's ~~ and ~* are other operators. */
static const char *read_match(const char *at, const char *tilde, sql_token *token)
{
    if (tilde[1] == '~' || tilde[1] == '*')
        return read_unknown_symbol(at, token);
    return take(tilde + 1, tilde == at ? TOKEN_MATCH : TOKEN_NOT_MATCH, token);
}

static const char *read_comparison(const char *at, sql_token *token)
{
    if (at[0] == '!' && at[1] == '~')
        return read_match(at, at + 1, token);
    if (at[0] == '=')
        return take(at + 1 + (at[1] == '='), TOKEN_EQUAL, token);
    if ((at[0] == '!' && at[1] == '=') || (at[0] == '<' && at[1] == '>'))
        return take(at + 2, TOKEN_NOT_EQUAL, token);
    if (at[0] == '!')
        return read_unknown_symbol(at, token);
    if (at[0] == at[1])
        return take(at + 2, at[0] == '<' ? TOKEN_SHIFT_LEFT : TOKEN_SHIFT_RIGHT, token);
    if (at[1] == '=')
        return take(at + 2, at[0] == '<' ? TOKEN_LESS_EQUAL : TOKEN_GREATER_EQUAL, token);
    return take(at + 1, at[0] == '<' ? TOKEN_LESS : TOKEN_GREATER, token);
}

static const char *read_symbol(const char *at, sql_token *token)
{
    static const uint8_t single[128] = {
        ['('] = TOKEN_OPEN,       [')'] = TOKEN_CLOSE,       [','] = TOKEN_COMMA,   ['.'] = TOKEN_DOT,
        ['+'] = TOKEN_PLUS,       ['-'] = TOKEN_MINUS,       ['%'] = TOKEN_PERCENT, [';'] = TOKEN_SEMICOLON,
        ['{'] = TOKEN_OPEN_BRACE, ['}'] = TOKEN_CLOSE_BRACE, ['^'] = TOKEN_POWER,
    };
    switch (*at) {
    case '\0':
        return take(at, TOKEN_EOF, token);
    case '\'':
    case '"':
    case '`':
        return read_quoted(at, token);
    case '=':
    case '!':
    case '<':
    case '>':
        return read_comparison(at, token);
    case '?':
        return ascii_is_digit(at[1]) ? read_unknown_symbol(at, token) : take(at + 1, TOKEN_PARAMETER, token);
    case '*':
        return at[1] == '*' ? take(at + 2, TOKEN_POWER, token) : take(at + 1, TOKEN_STAR, token);
    case '~':
        return read_match(at, at, token);
    case '|':
        return at[1] == '|' ? take(at + 2, TOKEN_CONCATENATE, token) : take(at + 1, TOKEN_BIT_OR, token);
    case '&':
        return at[1] == '&' ? read_unknown_symbol(at, token) : take(at + 1, TOKEN_BIT_AND, token);
    case ':':
        return at[1] == ':' ? take(at + 2, TOKEN_DOUBLE_COLON, token) : read_unknown_symbol(at, token);
    case '/':
        if (at[1] == '*')
            return reject(at, "this comment is never closed", token);
        return at[1] == '/' ? take(at + 2, TOKEN_DOUBLE_SLASH, token) : take(at + 1, TOKEN_SLASH, token);
    default:
        return single[*at & 0x7f] ? take(at + 1, single[*at & 0x7f], token) : read_unknown_symbol(at, token);
    }
}

/* Block comments nest. NULL if this one is never closed. */
static const char *skip_block_comment(const char *at)
{
    size_t depth = 0;
    while (*at) {
        bool opens = at[0] == '/' && at[1] == '*';
        bool closes = at[0] == '*' && at[1] == '/';
        at += opens || closes ? 2 : 1;
        depth += opens;
        if (closes && --depth == 0)
            return at;
    }
    return NULL;
}

static const char *skip_blanks(const char *at)
{
    for (;;) {
        while (ascii_is_space(*at))
            at++;
        const char *after = NULL;
        if (at[0] == '-' && at[1] == '-')
            after = at + strcspn(at, "\r\n");
        else if (at[0] == '/' && at[1] == '*')
            after = skip_block_comment(at);
        if (!after)
            return at;
        at = after;
    }
}

void lexer_read(const char *sql, uint32_t position, sql_token *token)
{
    const char *start = skip_blanks(sql + position);
    const char *end;
    if (starts_word(*start))
        end = read_word(start, token);
    else if (ascii_is_digit(start[0]) || (start[0] == '.' && ascii_is_digit(start[1])))
        end = read_number(start, token);
    else
        end = read_symbol(start, token);
    token->start = (uint32_t)(start - sql);
    token->end = (uint32_t)(end - sql);
}
