/* Writing the CUDA source of a program. */
#include "expr/source.h"

const char *rille_source_type(int dtype) {
    return rille_dtype_name(dtype == RILLE_BOOL ? RILLE_UINT8 : dtype);
}

static void write_cast(FILE *source, int from, int to, const char *value) {
    fprintf(source, "rille_%s_from_", to == RILLE_BOOL ? "boolean" : rille_source_type(to));
    switch (rille_dtype_kind(from)) {
    case RILLE_KIND_COMPLEX: fprintf(source, "complex(%s.re, %s.im)", value, value); break;
    case RILLE_KIND_REAL: fprintf(source, "real(%s)", value); break;
    default: fprintf(source, "integer(%s)", value);
    }
}

void rille_source_value(FILE *source, const rille_step *steps, const rille_step *step) {
    const int from = step->arity ? steps[step->operands[step->arity - 1]].dtype : 0;
    char first[16];
    snprintf(first, sizeof first, "v%d", step->operands[0]);
    switch (step->kind) {
    case RILLE_NODE_ARRAY:
    case RILLE_NODE_OFFSETS: fprintf(source, "in%d", step->slot); break;
    case RILLE_NODE_CONSTANT:
        fprintf(source, "rille_constant<rille_%s>(words + %d)", rille_source_type(step->dtype),
                step->slot);
        break;
    case RILLE_NODE_LOOKUP:
        fprintf(source, "rille_look_up<rille_%s>(words + %d, %s)", rille_source_type(step->dtype),
                step->slot, first);
        break;
    case RILLE_NODE_CAST: write_cast(source, from, step->dtype, first); break;
    default:
        fprintf(source, "rille_%s_%s(%s", rille_operations[step->kind].name,
                rille_source_type(from), first);
        for (int k = 1; k < step->arity; k++) fprintf(source, ", v%d", step->operands[k]);
        fputs(")", source);
    }
}

static int output_dtype(const rille_program *program, int k) {
    return program->steps[program->outputs[k]].dtype;
}

void rille_source_function(FILE *source, const rille_program *program, const char *name) {
    fprintf(source, "RILLE_ELEMENT void %s(const uint64_t *words", name);
    for (int k = 0; k < program->input_count; k++)
        fprintf(source, ", rille_%s in%d", rille_source_type(program->inputs[k]->dtype), k);
    for (int k = 0; k < program->output_count; k++)
        fprintf(source, ", rille_%s *out%d", rille_source_type(output_dtype(program, k)), k);
    fputs(") {\n", source);
    for (int s = 0; s < program->step_count; s++) {
        fprintf(source, "    const rille_%s v%d = ", rille_source_type(program->steps[s].dtype), s);
        rille_source_value(source, program->steps, &program->steps[s]);
        fputs(";\n", source);
    }
    for (int k = 0; k < program->output_count; k++)
        fprintf(source, "    *out%d = v%d;\n", k, program->outputs[k]);
    fputs("}\n", source);
}

/* The macros that kernel_operands.cuh describes. */
static void write_operands(FILE *source, const rille_program *program, rille_kernel_form form) {
    fprintf(source, "#define RANK %d\n#define GROUP %d\n#define PACKED %d\n#define WORDS %d\n",
            form.rank, form.group, form.packed, program->word_count);
    fprintf(source, "#define OPERANDS %d\n#define INPUTS(X)",
            program->input_count + (form.folds ? 0 : program->output_count));
    for (int k = 0; k < program->input_count; k++)
        fprintf(source, " X(%d, rille_%s, %d)", k, rille_source_type(program->inputs[k]->dtype),
                program->inputs[k]->block != NULL);
    fputs("\n#define OUTPUTS(X)", source);
    for (int k = 0; k < program->output_count; k++)
        fprintf(source, " X(%d, rille_%s)", program->input_count + k,
                rille_source_type(output_dtype(program, k)));
    fputs("\n", source);
}

static void write_fold(FILE *source, const rille_program *program, rille_kernel_form form) {
    const int dtype = output_dtype(program, 0);
    fprintf(source, "typedef rille_%s running;\ntypedef rille_%s result;\n",
            rille_source_type(dtype), rille_source_type(form.result_dtype));
    fprintf(source, "#define BY_COLUMNS %d\n#define LANES %d\n#define COMBINE rille_%s_%s\n",
            form.by_columns, 1 << form.lane_bits, rille_operations[form.operation].name,
            rille_source_type(dtype));
    fputs("#define FINISH(x) ", source);
    write_cast(source, dtype, form.result_dtype, "x");
    fputs("\n", source);
}

rille_status rille_source_kernel(const rille_program *program, rille_kernel_form form, char **out,
                                 rille_error *err) {
    size_t size;
    FILE *source = open_memstream(out, &size);
    if (!source) return RILLE_FAIL(err, RILLE_ENOMEM, "out of host memory");
    unsigned used = form.folds ? 1U << form.result_dtype : 0;
    for (int s = 0; s < program->step_count; s++) used |= 1U << program->steps[s].dtype;
    fprintf(source, "#define RILLE_USED_TYPES %u\n#include \"expr/device_support.cuh\"\n", used);
    rille_source_function(source, program, "evaluate");
    write_operands(source, program, form);
    if (form.folds) write_fold(source, program, form);
    fprintf(source, "#include \"expr/%s_kernel.cuh\"\n", form.folds ? "fold" : "map");
    return fclose(source) == 0 ? RILLE_OK : RILLE_FAIL(err, RILLE_ENOMEM, "out of host memory");
}
