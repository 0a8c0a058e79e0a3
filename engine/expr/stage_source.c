/* A stage as CUDA source. */
#include "expr/source.h"

/* The commonest steps are written as operators, which the compiler need not inline. */
static char operator_of(const rille_step *step) {
    if (rille_dtype_kind(step->dtype) != RILLE_KIND_REAL) return 0;
    switch (step->kind) {
    case RILLE_OP_add: return '+';
    case RILLE_OP_subtract: return '-';
    case RILLE_OP_multiply: return '*';
    default: return 0;
    }
}

/* A step that is not kept is a local variable, which compiles sooner than a member. */
static void write_step(FILE *source, const rille_stage *stage, int s) {
    const rille_step *step = &stage->steps[s];
    fprintf(source, "        %sv%d = ", stage->is_kept[s] ? "" : "const auto ", s);
    if (operator_of(step))
        fprintf(source, "v%d %c v%d", step->operands[0], operator_of(step), step->operands[1]);
    else if (step->kind == RILLE_STEP_PARAMETER)
        fprintf(source, "real(rille_parameter(words + %d, item))", step->slot);
    else if (step->kind == RILLE_NODE_LOOKUP)
        fprintf(source, "rille_table_entry<rille_%s>(words + %d, v%d)",
                rille_source_type(step->dtype), step->slot, step->operands[0]);
    else if (step->kind == RILLE_OP_divide && step->slot == RILLE_MERGED_DIVISOR)
        fprintf(source, "rille_merged_reciprocal(v%d, doubts)", step->operands[1]);
    else if (step->kind == RILLE_OP_divide)
        fprintf(source, "rille_try_reciprocal<%s>(v%d, doubts)",
                step->slot == RILLE_STEEP_DIVISOR ? "false" : "quick", step->operands[1]);
    else if (step->kind == RILLE_OP_log && step->slot == RILLE_ROUGH_FUNCTION)
        fprintf(source, "rille_rough_logarithm(v%d)", step->operands[0]);
    else
        rille_source_value(source, stage->steps, step);
    fputs(";\n", source);
}

static void write_members(FILE *source, const rille_stage *stage, const bool *is_member) {
    for (int s = 0; s < stage->step_count; s++)
        if (is_member[s])
            fprintf(source, "    rille_%s v%d;\n", rille_source_type(stage->steps[s].dtype), s);
}

static void write_spreading(FILE *source, const rille_stage *stage) {
    fputs("    template <typename To, typename From>\n    RILLE_ELEMENT void copy(To &to, const "
          "From &from) {\n",
          source);
    for (int s = 0; s < stage->step_count; s++)
        if (stage->is_spread[s]) fprintf(source, "        to.v%d = from.v%d;\n", s, s);
    fputs("    }\n", source);
}

static void write_stage(FILE *source, const rille_stage *stage) {
    unsigned used = 0;
    for (int s = 0; s < stage->step_count; s++) used |= 1U << stage->steps[s].dtype;
    fprintf(source,
            "#define RILLE_USED_TYPES %u\n#define RILLE_STAGE_WORDS %d\n#include "
            "\"expr/stage_support.cuh\"\n",
            used, stage->word_count);
    fprintf(source, "#undef T\ntypedef rille_%s real;\nstruct spread {\n",
            rille_source_type(stage->real));
    write_members(source, stage, stage->is_spread);
    fputs("};\nstruct stage {\n", source);
    write_members(source, stage, stage->is_kept);
    write_spreading(source, stage);
    fputs("    template <int level, bool quick = false>\n    __device__ __forceinline__ int "
          "run(const uint64_t *words, int64_t item) {\n      int doubts = 0;\n",
          source);
    for (int level = 0; level < RILLE_LOOP_SETS; level++) {
        fprintf(source, "      if constexpr (level == %d) {\n", level);
        for (int s = 0; s < stage->step_count; s++)
            if (rille_stage_level(stage, s) == level &&
                stage->steps[s].kind != RILLE_STEP_COORDINATE)
                write_step(source, stage, s);
        fputs("      }\n", source);
    }
    fputs("      return doubts;\n    }\n    __device__ __forceinline__ real output(int k) const "
          "{\n        return ",
          source);
    for (int k = 0; k < stage->output_count; k++)
        fprintf(source, "k == %d ? v%d : ", k, stage->outputs[k]);
    fputs("0;\n    }\n};\n", source);
}

rille_status rille_source_stage(const rille_stage *stage, const char *ending, char **out,
                                rille_error *err) {
    size_t size;
    FILE *source = open_memstream(out, &size);
    if (source) write_stage(source, stage), fputs(ending, source);
    return source && fclose(source) == 0 ? RILLE_OK
                                         : RILLE_FAIL(err, RILLE_ENOMEM, "out of host memory");
}
