/* The contract between a solver and its callers. A *module* is a folder with an options.def, whose
 * rows describe its options, its records and its functions. The checks, the defaults, Lua's help
 * and the reference all come from those rows.
 *
 * With RILLE_MODULE defined as the folder's name, and RILLE_ROWS as the path of that file:
 * - core/settings_template.h defines rille_MODULE_settings, with a member for each option, and
 *   rille_MODULE_settings_read, which fills it;
 * - core/module_template.h, in one source file, defines the table rille_MODULE_module. */
#ifndef RILLE_CORE_CONTRACT_H
#define RILLE_CORE_CONTRACT_H

#include "core/array.h"
#include "rille/call.h"
#include <float.h>
#include <math.h>

/* What a row describes. A heading owns the rows from it to the next heading. */
typedef enum {
    RILLE_ROW_ABOUT,    /* heading: the module itself */
    RILLE_ROW_OPTIONS,  /* heading: a group of options; `words` are the groups that it includes */
    RILLE_ROW_RECORD,   /* heading: a kind of record */
    RILLE_ROW_FUNCTION, /* heading: `words` are its group of options and its kind of record */
    RILLE_ROW_OPTION,
    RILLE_ROW_FIELD,
    RILLE_ROW_ARGUMENT,
    RILLE_ROW_RESULT,
    RILLE_ROW_EXAMPLE,
    RILLE_ROW_END
} rille_row_role;

typedef enum {
    RILLE_TYPE_FLAG,
    RILLE_TYPE_INTEGER,
    RILLE_TYPE_POSITION, /* an integer that counts from 0 in C, and from 1 in Lua */
    RILLE_TYPE_NUMBER,
    RILLE_TYPE_CHOICE, /* one of `words`, of which the first is the default */
    RILLE_TYPE_TEXT,
    RILLE_TYPE_ARRAY,
    RILLE_TYPE_LIST,   /* an array on the CPU, which is a table in Lua */
    RILLE_TYPE_OBJECT, /* `words` are its type in C, without "rille_", and its kind in Lua */
    RILLE_TYPE_MAP,
    RILLE_TYPE_MONITOR,
    RILLE_TYPE_AGAIN, /* an option of an earlier group, which this group takes too */
    RILLE_TYPE_LUA    /* it has no value here; `words` are its kinds in a schema, and its type */
} rille_row_type;

/* `settings` are those of the function's module. */
typedef rille_status rille_function(const rille_array *const *arguments, const void *settings,
                                    rille_array **results, rille_info *info, rille_error *err);

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the rows give the first by position */
typedef struct {
    rille_row_role role;
    const char *name; /* two options of different types may share one */
    const char *help; /* it may end with "(required)", or with a "(default ...)" that says more */
    rille_row_type type;
    const char *const *words; /* they end with NULL */
    double least, most;       /* both are allowed */
    double initial;           /* the default */
    bool may_be_absent;       /* a field of a record; an object that may be set to none */
    bool may_be_infinite;     /* a number */
    bool holds_positions;     /* an array, whose entries count from 0 in C and from 1 in Lua */
    size_t offset;            /* of an option's member in the settings */
    rille_function *run;
} rille_row;

typedef struct {
    const char *name; /* of its folder */
    const rille_row *rows;
    int count; /* of the rows, without the RILLE_ROW_END that follows them */
    size_t settings_size;
} rille_module;

typedef struct {
    rille_map apply; /* NULL if there is none */
    void *user;
} rille_bound_map;

typedef struct {
    rille_monitor hear; /* likewise */
    void *user;
} rille_bound_monitor;

/* Leaves a message for a callback that fails without writing its own. */
static inline rille_error *rille_error_for_callback(rille_error *err) {
    rille_error_set(err, "a callback failed");
    return err;
}

/* The value of one row. Its type says which member holds it. */
typedef struct {
    bool is_set;
    union {
        double number; /* also a flag, or the place of a choice */
        const char *text;
        rille_array *array; /* a reference */
        void *object;
        rille_bound_map map;
        rille_bound_monitor monitor;
    };
} rille_value;

/* module.c */

/* Loads the module's library if need be. */
rille_status rille_module_find(const char *name, const rille_module **out, rille_error *err);
/* The first row with that role and name, or NULL. */
const rille_row *rille_module_row(const rille_module *module, rille_row_role role,
                                  const char *name);
static inline bool rille_row_is_heading(const rille_row *row) {
    return row->role <= RILLE_ROW_FUNCTION || row->role == RILLE_ROW_END;
}
/* How many of the rows under a heading have that role. */
int rille_row_count(const rille_row *heading, rille_row_role role);
/* Releases any arrays among values for `count` rows, and unsets them all. */
void rille_values_clear(const rille_row *rows, rille_value *values, int count);
/* rille_call, for a function's heading. */
rille_status rille_module_call(const rille_module *module, const rille_row *function,
                               const rille_array *const *arguments, rille_array **results,
                               const rille_options *options, rille_info *info, rille_error *err);

/* options.c */

struct rille_options {
    const rille_module *module;
    int first;            /* the position that its maker counts from */
    rille_value values[]; /* one for each row */
};

rille_status rille_options_open(const rille_module *module, int first, rille_options **out,
                                rille_error *err);
/* It is not retained. `type` is as in the row's words. */
rille_status rille_options_set_object(rille_options *options, const char *name, const char *type,
                                      const void *object, rille_error *err);
/* Whether the option has been set. The options may be NULL. */
bool rille_options_has(const rille_options *options, const char *name);
rille_status rille_options_require(const rille_options *options, const char *name,
                                   rille_error *err);
static inline int rille_options_first(const rille_options *options) {
    return options ? options->first : 0;
}
void rille_settings_reset(const rille_module *module, void *settings);
/* Overwrites the settings with the options that have been set, which must all be in the group.
 * Arrays and objects among them are only borrowed. */
rille_status rille_settings_read(const rille_module *module, const char *group,
                                 const rille_options *options, void *settings, rille_error *err);
/* The same over the defaults. */
rille_status rille_settings_fill(const rille_module *module, const char *group,
                                 const rille_options *options, void *settings, rille_error *err);

/* info.c */

enum { RILLE_MOST_FIELDS = 48 };

struct rille_info {
    const rille_row *fields; /* the first under the heading of its kind of record */
    int count;
    rille_value values[RILLE_MOST_FIELDS];
    rille_stop stop;
    double began; /* by rille_clock */
    double seconds;
    rille_error advice; /* for rille_info_message */
};

/* Empties it, for a kind of record. Each name below must be that of one of its fields. */
void rille_info_start(rille_info *info, const rille_module *module, const char *record);
/* Ends a solver's call, and passes its status on. It sets the time since the start, and after a
 * failure leaves no stop reason. */
rille_status rille_info_end(rille_info *info, rille_status status);
void rille_info_set_number(rille_info *info, const char *name, double value);
void rille_info_set_text(rille_info *info, const char *name, const char *constant);
/* A field that has the name of an option gets the word for one of its choices. */
void rille_info_set_choice(rille_info *info, const rille_module *module, const char *name,
                           int choice);
void rille_info_set_array(rille_info *info, const char *name, const rille_array *array);
/* A copy of a list, on the CPU. */
rille_status rille_info_set_list(rille_info *info, const char *name, rille_dtype dtype,
                                 int64_t count, const void *elements, rille_error *err);

/* The rows of an options.def. */

#define RILLE_ABOUT(help) RILLE_NOTE(RILLE_ROW_ABOUT, "", help)

#define RILLE_OPTIONS(name, ...)                                                                   \
    RILLE_NOTE(RILLE_ROW_OPTIONS, #name, "", .words = RILLE_WORDS(__VA_ARGS__))
#define RILLE_FLAG(name, initial_, help)                                                           \
    RILLE_MEMBER(bool, name, #name, help, RILLE_TYPE_FLAG, .initial = (initial_))
#define RILLE_WHOLE(name, least_, most_, initial_, help)                                           \
    RILLE_MEMBER(int, name, #name, help, RILLE_TYPE_INTEGER, NULL, least_, most_, initial_)
#define RILLE_POSITION(name, count, help)                                                          \
    RILLE_MEMBER(int, name, #name, help, RILLE_TYPE_POSITION, .most = (count)-1)
#define RILLE_NUMBER(name, least_, most_, initial_, help)                                          \
    RILLE_MEMBER(double, name, #name, help, RILLE_TYPE_NUMBER, NULL, least_, most_, initial_)
/* A number that may be infinite. */
#define RILLE_UNBOUNDED(name, least_, initial_, help)                                              \
    RILLE_MEMBER(double, name, #name, help, RILLE_TYPE_NUMBER, NULL, least_, INFINITY, initial_,   \
                 .may_be_infinite = true)
/* It also defines rille_NAME_CHOICE for each choice. */
#define RILLE_CHOICE(name, help, ...)                                                              \
    RILLE_CONSTANTS(RILLE_FOR_WORDS(RILLE_CONSTANT, name, __VA_ARGS__))                            \
    RILLE_MEMBER(int, name, #name, help, RILLE_TYPE_CHOICE, RILLE_WORDS(__VA_ARGS__))
#define RILLE_ARRAY(name, help)                                                                    \
    RILLE_MEMBER(const rille_array *, name, #name, help, RILLE_TYPE_ARRAY)
/* These let the option of the row before be an array instead, which goes to another member. */
#define RILLE_OR_POSITIONS(name, member)                                                           \
    RILLE_MEMBER(const rille_array *, member, #name, "", RILLE_TYPE_ARRAY, .holds_positions = true)
#define RILLE_OR_ARRAY(name, member)                                                               \
    RILLE_MEMBER(const rille_array *, member, #name, "", RILLE_TYPE_ARRAY)
#define RILLE_OBJECT(name, type, kind, may_be_none, help)                                          \
    RILLE_MEMBER(struct rille_##type *, name, #name, help, RILLE_TYPE_OBJECT,                      \
                 RILLE_WORDS(type, kind), .may_be_absent = (may_be_none))
#define RILLE_MAP(name, help) RILLE_MEMBER(rille_bound_map, name, #name, help, RILLE_TYPE_MAP)
#define RILLE_MONITOR(name, help)                                                                  \
    RILLE_MEMBER(rille_bound_monitor, name, #name, help, RILLE_TYPE_MONITOR)
/* An option of an earlier group, with what it means in this one. */
#define RILLE_AGAIN(name, help) RILLE_NOTE(RILLE_ROW_OPTION, #name, help, RILLE_TYPE_AGAIN)
/* What Lua takes and turns into something else, such as text with a unit. After a row of the same
 * name it is that option's form, and has no help. Otherwise Lua alone has the option. */
#define RILLE_IN_LUA(name, kinds, type, help)                                                      \
    RILLE_NOTE(RILLE_ROW_OPTION, #name, help, RILLE_TYPE_LUA, RILLE_TEXTS(kinds, type))

/* Every solver's record also has the fields of rille/info.h. A field with no help is one that Lua
 * turns into something else, and the reference leaves it out. */
#define RILLE_RECORD(name, help) RILLE_NOTE(RILLE_ROW_RECORD, #name, help)
#define RILLE_FIELD(type, name, help) RILLE_NOTE(RILLE_ROW_FIELD, #name, help, RILLE_TYPE_##type)
#define RILLE_FIELD_IF_ANY(type, name, help)                                                       \
    RILLE_NOTE(RILLE_ROW_FIELD, #name, help, RILLE_TYPE_##type, .may_be_absent = true)
#define RILLE_FIELD_OF_POSITIONS(name, help)                                                       \
    RILLE_NOTE(RILLE_ROW_FIELD, #name, help, RILLE_TYPE_ARRAY, .holds_positions = true)
/* One that Lua adds. Its name ends with "?" if it may be absent. After a field that has no help, it
 * is that field's form in Lua. */
#define RILLE_FIELD_IN_LUA(name, type, help)                                                       \
    RILLE_NOTE(RILLE_ROW_FIELD, name, help, RILLE_TYPE_LUA, RILLE_TEXTS("", type))

/* It names a static rille_function of the file that has the table. */
#define RILLE_CALLABLE(name, options, record, help)                                                \
    RILLE_NOTE(RILLE_ROW_FUNCTION, #name, help, .words = RILLE_WORDS(options, record),             \
               .run = (name))
#define RILLE_ARGUMENT(name, help) RILLE_NOTE(RILLE_ROW_ARGUMENT, #name, help, RILLE_TYPE_ARRAY)
#define RILLE_RESULT(name, help) RILLE_NOTE(RILLE_ROW_RESULT, #name, help, RILLE_TYPE_ARRAY)
#define RILLE_EXAMPLE(lua) RILLE_NOTE(RILLE_ROW_EXAMPLE, "", lua)

#define RILLE_POSITIVE DBL_MIN /* as a least value */

/* f(a, word) for each of up to eight words. */
#define RILLE_FOR_WORDS(f, a, ...) __VA_OPT__(RILLE_FOR_WORDS_8(f, a, __VA_ARGS__))
#define RILLE_FOR_WORDS_8(f, a, word, ...)                                                         \
    f(a, word) __VA_OPT__(RILLE_FOR_WORDS_7(f, a, __VA_ARGS__))
#define RILLE_FOR_WORDS_7(f, a, word, ...)                                                         \
    f(a, word) __VA_OPT__(RILLE_FOR_WORDS_6(f, a, __VA_ARGS__))
#define RILLE_FOR_WORDS_6(f, a, word, ...)                                                         \
    f(a, word) __VA_OPT__(RILLE_FOR_WORDS_5(f, a, __VA_ARGS__))
#define RILLE_FOR_WORDS_5(f, a, word, ...)                                                         \
    f(a, word) __VA_OPT__(RILLE_FOR_WORDS_4(f, a, __VA_ARGS__))
#define RILLE_FOR_WORDS_4(f, a, word, ...)                                                         \
    f(a, word) __VA_OPT__(RILLE_FOR_WORDS_3(f, a, __VA_ARGS__))
#define RILLE_FOR_WORDS_3(f, a, word, ...)                                                         \
    f(a, word) __VA_OPT__(RILLE_FOR_WORDS_2(f, a, __VA_ARGS__))
#define RILLE_FOR_WORDS_2(f, a, word, ...) f(a, word) __VA_OPT__(f(a, __VA_ARGS__))
#define RILLE_CONSTANT(name, word) rille_##name##_##word,
#define RILLE_WORD(unused, word) #word,
#define RILLE_TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define RILLE_WORDS(...) ((const char *const[]){RILLE_FOR_WORDS(RILLE_WORD, , __VA_ARGS__) NULL})

#define RILLE_OF_MODULE(thing) RILLE_OF_(RILLE_MODULE, thing)
#define RILLE_OF_(module, thing) RILLE_PASTE_(module, thing)
#define RILLE_PASTE_(module, thing) rille_##module##_##thing
#define RILLE_NAME_OF(module) RILLE_QUOTE_(module)
#define RILLE_QUOTE_(module) #module

#endif
