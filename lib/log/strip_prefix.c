/* The prefixes that programs put before the lines that they pass on. */
#include "line.h"

#include <ctype.h>

enum { NIX_QUOTE_INDENT = 7 }; /* of the last lines of a failed build, which nix quotes as mail does */

/* In a form, 9 stands for digits, A for a letter, W for a word, F for a field up to a tab, and _ for any spaces. A
 * space also matches the end of the line, since blank lines lose it. These run on every line: regex.h is too slow. */
static const char *const digit_forms[] = {
    "9.9 ",                  /* BuildKit's summary of a failed step */
    "9-9-9T9:9:9W W W[9]: ", /* journalctl -o short-iso */
    "9-9-9T9:9:9.9Z ",       /* GitHub Actions, docker logs -t */
    "9-9-9T9:9:9Z ",         /* Kubernetes, Azure */
    "9-9-9T9:9:9,9 ",        /* pip --log */
    "9-9-9T9:9:9.9+9:9 ",    /* RFC 3339 */
    "9-9-9 9:9:9,9 ",        /* Python's logging */
    "9-9-9 9:9:9.9 ",        /* ts */
    "9-9-9 9:9:9 ",          /* ts */
    "9:9:9 ",                /* Jenkins */
    NULL,
};
static const char *const bracket_forms[] = {
    "[_9.9] W W[9]: ", /* journalctl -o short-monotonic */
    "[9-9-9T9:9:9.9Z] ",
    "[9:9:9] ", /* Jenkins */
    "[_9s] ",   /* Open Build Service */
    NULL,
};
static const char *const mark_forms[] = {
    "#9 9.9 ",   /* BuildKit */
    "#9 ",       /* BuildKit */
    "##[error]", /* GitHub Actions */
    "> ",        /* quoted mail */
    ">",         /* quoted mail */
    "`",         /* Markdown's code, opened on the first line */
    "| ",        /* BitBake */
    NULL,
};
static const char *const month_forms[] = {
    "AAA _9 9:9:9 W W: ",   /* journalctl, syslog */
    "AAA _9 9:9:9.9 W W: ", /* journalctl -o short-precise */
    "AAA _9 9:9:9 ",        /* ts */
    NULL,
};
static const char *const word_forms[] = {
    "DEBUG ",     /* uv */
    "npm ERR! ",  /* npm before 10 */
    "npm error ", /* npm */
    "remote: ",   /* git push */
    NULL,
};
static const char *const indented_forms[] = {
    "=> => # ",       /* BuildKit on a terminal */
    "\xe2\x94\x82 ",  /* rattler-build */
    "\xe2\x94\x83 ",  /* nix-output-monitor */
    "cargo:warning=", /* a compiler under a Rust build script */
    NULL,
};
static const char *const column_forms[] = {
    "F\tF\t9-9-9T9:9:9.9Z ", /* gh run view --log */
    NULL,
};

static const char *skip_symbol(const char *text, char symbol, char next)
{
    const char *start = text;

    switch (symbol) {
    case '9':
        while (*text >= '0' && *text <= '9')
            text++;
        return text > start ? text : NULL;
    case 'A':
        return isalpha((unsigned char)*text) ? text + 1 : NULL;
    case 'W':
        while (*text && *text != ' ' && *text != next)
            text++;
        return text > start ? text : NULL;
    case 'F':
        return strchr(text, '\t');
    case '_':
        while (*text == ' ')
            text++;
        return text;
    default:
        return *text == symbol ? text + 1 : symbol == ' ' && !next && !*text ? text : NULL;
    }
}

static const char *skip_one_of(const char *text, const char *const *forms)
{
    for (; *forms; forms++) {
        const char *at = text;

        for (const char *form = *forms; at && *form; form++)
            at = skip_symbol(at, form[0], form[1]);
        if (at)
            return at;
    }
    return NULL;
}

static bool starts_progress(const char *text)
{
    while (*text == ' ' || (*text >= '0' && *text <= '9'))
        text++;
    return *text == '/' || *text == '%';
}

/* nix build -L puts the package's name and "> " before each line. */
static const char *skip_package_name(const char *text)
{
    const char *end = strchr(text, '>');

    if (!end || (end[1] != ' ' && end[1] != '\0') || end[-1] == '-')
        return NULL;
    for (; text < end; text++)
        if (!isalnum((unsigned char)*text) && !strchr("-_.+", *text))
            return NULL;
    return end + 1 + (end[1] == ' ');
}

static const char *skip_prefix(const char *text)
{
    const char *word = skip_symbol(text, '_', 0), *rest = NULL;

    if (*text == '[')
        return starts_progress(text + 1) ? NULL : skip_one_of(text, bracket_forms);
    if (*word >= '0' && *word <= '9')
        return skip_one_of(word, digit_forms);
    if (*word == '=' || *word == '\xe2' || (*word == 'c' && word[1] == 'a'))
        rest = skip_one_of(word, indented_forms);
    else if (*word == '#' || (*word == '>' && word - text >= NIX_QUOTE_INDENT && word[1] != '>') || *text == '>' ||
             *text == '`' || *text == '|')
        return skip_one_of(word, mark_forms);
    else if (*text == 'D' || *text == 'n' || *text == 'r')
        rest = skip_one_of(text, word_forms);
    if (rest || !isalpha((unsigned char)*text) || (rest = skip_package_name(text)))
        return rest;
    if (strchr(text, '\t') && (rest = skip_one_of(text, column_forms)))
        return rest;
    return text[1] && text[2] && text[3] == ' ' ? skip_one_of(text, month_forms) : NULL;
}

const char *strip_prefixes(const char *text)
{
    for (const char *rest; (rest = skip_prefix(text));)
        text = rest;
    return text;
}
