/* Nearness is the edit distance of Levenshtein (1966), by the recurrence of Wagner and Fischer
 * (1974): the fewest letters that must change, come or go. Letter case is ignored. */
#include "core/spelling.h"
#include "core/portable.h"
#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_WORD = 40, ABBREVIATION = 2 /* how far a word is from one that it begins */ };

static int64_t distance(const char *word, int64_t length, const char *name) {
    int64_t row[LONGEST_WORD + 1];
    for (int64_t j = 0; j <= length; j++) row[j] = j;
    for (; *name; name++) {
        int64_t diagonal = row[0]++;
        for (int64_t j = 1; j <= length; j++) {
            const int64_t changed =
                diagonal + (tolower((unsigned char)*name) != tolower((unsigned char)word[j - 1]));
            diagonal = row[j];
            row[j] = rille_smaller(changed, rille_smaller(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

rille_phrase rille_suggestion(const char *word, const char *const *names) {
    const int64_t length = (int64_t)strnlen(word, LONGEST_WORD);
    int64_t least = rille_smaller(rille_larger(2, length / 3) + 1, length);
    rille_phrase phrase = {""};
    for (; *names; names++) {
        int64_t apart = distance(word, length, *names);
        if (length > 2 && strncasecmp(word, *names, strnlen(*names, length)) == 0)
            apart = rille_smaller(apart, ABBREVIATION);
        if (apart >= least) continue;
        least = apart;
        snprintf(phrase.text, sizeof phrase.text, "; did you mean '%.140s'?", *names);
    }
    return phrase;
}
