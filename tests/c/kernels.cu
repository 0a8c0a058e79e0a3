// Generated kernels compile for every operation, type and form, and the disk cache survives damage.
// NVRTC needs no GPU, so this runs wherever the plug-in builds.
#include "expr/compiler_cuda.cuh"
#include "expr/source.h"
#include <filesystem>
#include <fstream>

static rille_error err;

static void expect(bool condition, const char *what) {
    if (condition) return;
    fprintf(stderr, "failed: %s (%s)\n", what, err.message);
    exit(1);
}

// The sum of every operation that the type allows, and of a look-up.
static rille_node use_everything(rille_graph *graph, const rille_array *array) {
    const rille_node x = rille_graph_operand(graph, {array, {}});
    const rille_node first = rille_graph_operand(graph, {nullptr, rille_scalar_integer(0)});
    rille_node total = rille_graph_lookup(graph, array, first);
    for (int operation = 0; operation < rille_operation_count(); operation++) {
        const rille_node operands[] = {x, x, x};
        const rille_node terms[] = {total, rille_graph_apply(graph, operation, operands)};
        if (rille_graph_status(graph, &err) == RILLE_OK)
            total = rille_graph_apply(graph, RILLE_OP_add, terms);
    }
    return total;
}

static std::string compile(rille_dtype dtype, bool everything, rille_kernel_form form) {
    RILLE_OWNED rille_array *array = nullptr;
    RILLE_SCRATCH char *source = nullptr;
    rille_context *host;
    rille_graph *graph;
    std::string binary;
    expect(rille_context_shared("cpu", &host, &err) == RILLE_OK &&
               rille_array_create(host, dtype, rille_shape{1, {1}}, &array, &err) == RILLE_OK &&
               rille_graph_create(&graph, &err) == RILLE_OK,
           "making the operand");
    const rille_node node =
        everything ? use_everything(graph, array) : rille_graph_operand(graph, {array, {}});
    RILLE_LOCAL_PROGRAM program;
    expect(rille_program_build(&program, graph, host, 1, &node, &err) == RILLE_OK &&
               rille_source_kernel(&program, form, &source, &err) == RILLE_OK &&
               rille_cuda_compile(source, 80, &binary, &err) == RILLE_OK,
           rille_dtype_name(dtype));
    rille_graph_destroy(graph);
    expect(binary.compare(0, 4, "\177ELF") == 0, "the result is machine code");
    return binary;
}

static void test_damaged_cache(const std::filesystem::path &folder) {
    const rille_kernel_form form = {1, 4, true};
    const std::string whole = compile(RILLE_FLOAT32, false, form);
    int entries = 0;
    for (const auto &entry : std::filesystem::directory_iterator(folder / "kernels")) {
        std::fstream(entry.path()).seekp(-20, std::ios::end) << "damage";
        entries++;
    }
    expect(entries == 1 && compile(RILLE_FLOAT32, false, form) == whole,
           "a damaged entry is compiled again");
}

int main() {
    std::string folder = std::filesystem::temp_directory_path() / "rille-XXXXXX";
    expect(mkdtemp(folder.data()) && setenv("RILLE_CACHE", folder.c_str(), 1) == 0,
           "making a cache");
    test_damaged_cache(folder);
    for (uint8_t dtype = 0; dtype < RILLE_DTYPE_COUNT; dtype++) {
        const bool odd = dtype % 2;
        compile(rille_dtype(dtype), true, {uint8_t(odd ? 1 : 3), 1, odd});
        compile(rille_dtype(dtype), false,
                {1, 1, odd, true, RILLE_OP_add, RILLE_COMPLEX64, !odd, uint8_t(odd ? 8 : 0)});
    }
    std::filesystem::remove_all(folder);
}
