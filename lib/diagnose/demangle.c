#include "tbuild/diagnose.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SYMBOLS_MAX = 3 };

/* Nothing here means anything to a shell. */
static const char symbol_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

static char *demangle(const char *symbol)
{
    char *command = tb_format("c++filt %s 2>/dev/null </dev/null", symbol), name[2048] = "";
    FILE *output = popen(command, "re");

    free(command);
    if (!output)
        return NULL;
    const char *read = fgets(name, sizeof name, output);
    pclose(output);
    return read && !tb_equal(tb_trim(name), symbol) ? tb_strdup(name) : NULL;
}

/* A linker first says where the reference is: "a.cc:(.text._Z6caller[_Z6caller]+0xa):", or "a.o:function _Z6caller:".
 */
static bool is_in_a_location(const char *text, const char *symbol)
{
    static const char function[] = ":function ";
    const char *bracket = symbol;

    while (bracket > text && !strchr("() ", *bracket))
        bracket--;
    return tb_after(bracket, "(.") ||
           (symbol - text >= (ptrdiff_t)strlen(function) && tb_after(symbol - strlen(function), function));
}

void tb_diagnosis_demangle(json_t *report)
{
    json_t *cause = json_object_get(report, "cause"), *symbols = json_object();
    const char *text = tb_json_get_text(cause, "text"), *at = text;

    for (int tried = 0; at && tried < SYMBOLS_MAX && (at = strstr(at, "_Z"));) {
        char *symbol = tb_strndup(at, strspn(at, symbol_characters));
        bool wanted = (at == text || !strchr(symbol_characters, at[-1])) && !is_in_a_location(text, at);
        char *name = wanted ? demangle(symbol) : NULL;

        if (name)
            json_object_set_new(symbols, symbol, tb_json_text(name));
        tried += wanted;
        at += strlen(symbol);
        free(symbol);
        free(name);
    }
    if (json_object_size(symbols) > 0)
        json_object_set(cause, "symbols", symbols);
    json_decref(symbols);
}
