/* SQL text to tokens, one at a time. It allocates nothing, so a copy of a lexer can look ahead. */
#ifndef SQL_LEXER_H
#define SQL_LEXER_H

#include "base/common.h"

typedef enum token_kind {
    TOKEN_EOF,
    TOKEN_INVALID, /* its `problem` says why */
    TOKEN_INTEGER,
    TOKEN_DECIMAL,
    TOKEN_FLOAT,
    TOKEN_STRING,
    TOKEN_QUOTED_NAME,
    TOKEN_PARAMETER,

    TOKEN_OPEN_BRACE,
    TOKEN_OPEN,
    TOKEN_CLOSE_BRACE,
    TOKEN_CLOSE,
    TOKEN_COMMA,
    TOKEN_DOT,
    TOKEN_SEMICOLON,
    TOKEN_DOUBLE_COLON,
    TOKEN_PLUS,
    TOKEN_MINUS,
    TOKEN_STAR,
    TOKEN_SLASH,
    TOKEN_DOUBLE_SLASH,
    TOKEN_PERCENT,
    TOKEN_POWER,
    TOKEN_CONCATENATE,
    TOKEN_BIT_AND,
    TOKEN_BIT_OR,
    TOKEN_SHIFT_LEFT,
    TOKEN_SHIFT_RIGHT,
    TOKEN_MATCH,
    TOKEN_NOT_MATCH,
    TOKEN_EQUAL,
    TOKEN_NOT_EQUAL,
    TOKEN_LESS,
    TOKEN_LESS_EQUAL,
    TOKEN_GREATER,
    TOKEN_GREATER_EQUAL,

    /* The rest are words. One such as DAY or NULLS, which is special only in some places, is a TOKEN_WORD. */
    TOKEN_WORD,
    TOKEN_UNSUPPORTED, /* reserved for what its `problem` names */
    TOKEN_ALL,
    TOKEN_AND,
    TOKEN_ANY, /* also SOME */
    TOKEN_AS,
    TOKEN_ASC,
    TOKEN_BETWEEN,
    TOKEN_CASE,
    TOKEN_CAST,
    TOKEN_CROSS,
    TOKEN_DESC,
    TOKEN_DISTINCT,
    TOKEN_ELSE,
    TOKEN_END,
    TOKEN_EXCEPT,
    TOKEN_FALSE,
    TOKEN_FETCH,
    TOKEN_FOR,
    TOKEN_FROM,
    TOKEN_FULL,
    TOKEN_GROUP,
    TOKEN_HAVING,
    TOKEN_ILIKE,
    TOKEN_IN,
    TOKEN_INNER,
    TOKEN_INTERSECT,
    TOKEN_IS,
    TOKEN_JOIN,
    TOKEN_LEFT,
    TOKEN_LIKE,
    TOKEN_LIMIT,
    TOKEN_NATURAL,
    TOKEN_NOT,
    TOKEN_NULL,
    TOKEN_OFFSET,
    TOKEN_ON,
    TOKEN_OR,
    TOKEN_ORDER,
    TOKEN_OUTER,
    TOKEN_QUALIFY,
    TOKEN_RIGHT,
    TOKEN_SELECT,
    TOKEN_THEN,
    TOKEN_TRUE,
    TOKEN_UNION,
    TOKEN_USING,
    TOKEN_WHEN,
    TOKEN_WHERE,
    TOKEN_WINDOW,
    TOKEN_WITH,
    TOKEN_KIND_COUNT
} token_kind;

/* Whether it is a sign that can follow an operand. */
static inline bool token_is_operator(token_kind kind)
{
    return kind > TOKEN_OPEN && kind < TOKEN_WORD;
}

typedef struct sql_token {
    token_kind kind;
    uint32_t start;
    uint32_t end;
    const char *problem;
} sql_token;

/* Reads the first token at or after `position`, in text that ends in a NUL. */
void lexer_read(const char *sql, uint32_t position, sql_token *token);

#endif
