/* The options -pc_rille_NAME. Rille lists its own, so a new one needs no change here. */
#include "plugin.h"
#include <rille/describe.h>

#define STEM "pc_rille_"

static const char *const devices[] = {"matrix", "cpu", "cuda"};

/* `is_given` is false if the database lacks it. */
static PetscErrorCode read_text(option_items PetscOptionsObject,
                                const rille_option_description *option, char *value, size_t size,
                                PetscBool *is_given) {
    char name[96], help[768], initial[32] = "";
    PetscFunctionBegin;
    PetscCall(PetscSNPrintf(name, sizeof name, "-" STEM "%s", option->name));
    PetscCall(PetscStrncpy(help, option->help, sizeof help));
    for (const char *const *choice = option->choices; choice && *choice; choice++) {
        PetscCall(PetscStrlcat(help, choice == option->choices ? "; one of " : " ", sizeof help));
        PetscCall(PetscStrlcat(help, *choice, sizeof help));
    }
    if (!option->choices && !strstr(help, "(default"))
        snprintf(initial, sizeof initial, "%g", option->initial);
    value[0] = '\0';
    PetscCall(PetscOptionsString(name, help, "PCRILLE", initial, value, size, is_given));
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode set_option(rille_options *options, const rille_option_description *option,
                                 const char *value) {
    PetscBool flag;
    char *end;
    PetscFunctionBegin;
    if (option->kind == RILLE_OPTION_FLAG) {
        PetscCall(PetscOptionsStringToBool(value, &flag));
        CALL(rille_options_set_flag, options, option->name, flag);
    } else if (option->kind == RILLE_OPTION_NUMBER) {
        const double number = strtod(value, &end);
        PetscCheck(end != value && !*end, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
                   "-" STEM "%s takes a number, not '%s'", option->name, value);
        CALL(rille_options_set_number, options, option->name, number);
    } else {
        CALL(rille_options_set_choice, options, option->name, value);
    }
    PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether the option says when a solve stops. */
static bool is_limit(const rille_options *options, const char *name) {
    rille_option_description limit;
    for (int cursor = 0; rille_options_next(options, "LimitOptions", &cursor, &limit);)
        if (strcmp(limit.name, name) == 0) return true;
    return false;
}

/* PETSc passes over an option that nothing has read. To Rille that is an error. */
static PetscErrorCode refuse_unknown(PC pc, rille_options *options) {
    const char *prefix;
    char stem[256], unknown[128] = "", **names, **values;
    PetscInt count;
    PetscFunctionBegin;
    PetscCall(PCGetOptionsPrefix(pc, &prefix));
    PetscCall(PetscSNPrintf(stem, sizeof stem, "%s" STEM, prefix ? prefix : ""));
    PetscCall(PetscOptionsLeftGet(((PetscObject)pc)->options, &count, &names, &values));
    for (PetscInt k = 0; k < count; k++)
        if (strncmp(names[k], stem, strlen(stem)) == 0)
            PetscCall(PetscStrncpy(unknown, names[k] + strlen(stem), sizeof unknown));
    PetscCall(PetscOptionsLeftRestore(((PetscObject)pc)->options, &count, &names, &values));
    if (!unknown[0]) PetscFunctionReturn(PETSC_SUCCESS);
    CALL(rille_options_set_flag, options, unknown,
         true); /* for Rille's message, with a near name */
    SETERRQ(PETSC_COMM_SELF, PETSC_ERR_SUP, "-%s%s cannot be set from PETSc", stem, unknown);
}

/* PETSc's methods need one fixed linear map, so nothing is left to Rille's own choice. */
PetscErrorCode default_request(request *out) {
    PetscFunctionBegin;
    if (!out->options) CALL(rille_options_create, "sparse", &out->options);
    if (out->is_solving) PetscFunctionReturn(PETSC_SUCCESS);
    CALL(rille_options_set_choice, out->options, "method", "bicgstab");
    if (!strstr(out->text, " preconditioner="))
        CALL(rille_options_set_choice, out->options, "preconditioner", "ilu0");
    PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode read_solver_options(option_items PetscOptionsObject, request *out) {
    rille_option_description option;
    const char *limit = NULL;
    PetscFunctionBegin;
    for (int cursor = 0; rille_options_next(out->options, "SolverOptions", &cursor, &option);) {
        char value[64];
        PetscBool is_given = PETSC_FALSE;
        if (option.kind != RILLE_OPTION_OTHER)
            PetscCall(read_text(PetscOptionsObject, &option, value, sizeof value, &is_given));
        if (!is_given) continue;
        PetscCall(set_option(out->options, &option, value));
        const size_t used = strlen(out->text);
        snprintf(out->text + used, sizeof out->text - used, " %s=%s", option.name, value);
        if (is_limit(out->options, option.name)) limit = option.name;
    }
    out->is_solving = strstr(out->text, " method=");
    out->accepts_limit = strstr(out->text, " max_iterations=");
    out->uses_near_null = strstr(out->text, " preconditioner=amg");
    PetscCheck(!limit || out->is_solving, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
               "-" STEM "%s is for a whole solve by Rille; give -" STEM "method too, or use "
               "PETSc's own -ksp_rtol and -ksp_max_it",
               limit);
    PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode read_request(PC pc, option_items PetscOptionsObject, request *out) {
    PetscInt device = AS_MATRIX;
    PetscFunctionBegin;
    CALL(rille_options_create, "sparse", &out->options);
    PetscCall(PetscOptionsEList("-" STEM "device", "where Rille works", "PCRILLE", devices,
                                PETSC_STATIC_ARRAY_LENGTH(devices), devices[device], &device,
                                NULL));
    out->device = (device_choice)device;
    PetscCall(PetscOptionsRangeInt("-" STEM "block", "the size of a block; 0 for the matrix's own",
                                   "PCRILLE", 0, &out->block, NULL, 0, RILLE_SPARSE_MAX_BLOCK));
    PetscCall(read_solver_options(PetscOptionsObject, out));
    PetscCall(refuse_unknown(pc, out->options));
    PetscCall(default_request(out));
    PetscFunctionReturn(PETSC_SUCCESS);
}
