// Generated kernels compile for every operation, type and form, and the disk cache survives damage.
// NVRTC needs no GPU, so this runs wherever the plug-in builds.
#include "expr/compiler_cuda.cuh"
#include "expr/interpreter_cuda.cuh"
#include "imaging/cell_fft_cuda.cuh"
#include "thermal/flow.h"
#include "thermal/loop.h"
#include <filesystem>
#include <fstream>
#include <sys/wait.h>
#include <unistd.h>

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
               rille_cuda_compile(source, 80, false, &binary, &err) == RILLE_OK,
           rille_dtype_name(dtype));
    rille_graph_destroy(graph);
    expect(binary.compare(0, 4, "\177ELF") == 0, "the result is machine code");
    return binary;
}

static rille_node variable(rille_graph *graph, rille_dtype dtype) {
    const rille_node number = rille_graph_operand(graph, {nullptr, rille_scalar_real(0)});
    return rille_graph_variable(graph, rille_graph_cast(graph, number, dtype));
}

using named_numbers = std::initializer_list<std::pair<const char *, double>>;

static rille_options *thermal_options(rille_dtype dtype, const char *rule, named_numbers numbers) {
    rille_options *options;
    expect(rille_options_create("thermal", &options, &err) == RILLE_OK &&
               rille_options_set_number(options, "angles", 2, &err) == RILLE_OK &&
               rille_options_set_choice(options, "dtype", rille_dtype_name(dtype), &err) ==
                   RILLE_OK &&
               (!rule || rille_options_set_choice(options, "rule", rule, &err) == RILLE_OK),
           "making options");
    for (const auto &number : numbers)
        expect(rille_options_set_number(options, number.first, number.second, &err) == RILLE_OK,
               number.first);
    return options;
}

static void compile_thermal(rille_dtype dtype, bool has_break, const char *rule,
                            named_numbers numbers) {
    RILLE_OWNED rille_array *table = nullptr;
    RILLE_SCRATCH char *loop_source = nullptr, *flow_source = nullptr;
    rille_context *host;
    rille_graph *graph;
    rille_integrator *integrator = nullptr;
    std::string binary;
    expect(rille_context_shared("cpu", &host, &err) == RILLE_OK &&
               rille_array_create(host, dtype, rille_shape{1, {1}}, &table, &err) == RILLE_OK &&
               rille_graph_create(&graph, &err) == RILLE_OK,
           "making the table");
    rille_node in[6], value = rille_graph_lookup(graph, table, in[0] = variable(graph, dtype));
    for (int k = 1; k < 6; k++) {
        const rille_node operands[] = {value, in[k] = variable(graph, dtype)};
        value = rille_graph_apply(graph, k % 2 ? RILLE_OP_divide : RILLE_OP_hypot, operands);
    }
    for (const int operation : {RILLE_OP_maximum, RILLE_OP_tanh}) {
        const rille_node operands[] = {value, in[5]};
        value = rille_graph_apply(graph, operation, operands);
    }
    rille_options *options = thermal_options(dtype, rule, numbers);
    const rille_integrand integrand = {graph, in[0],     in[1],  in[2],  in[3],  2,
                                       1,     has_break, in + 4, &value, in + 4, in + 5};
    expect(rille_integrator_create(&integrand, host, options, &integrator, &err) == RILLE_OK &&
               rille_integrator_source(integrator, &loop_source, &err) == RILLE_OK &&
               rille_cuda_compile(loop_source, 80, true, &binary, &err) == RILLE_OK,
           "an integrator");
    rille_options_destroy(options);
    rille_node parameters[RILLE_FLOW_SETTINGS] = {in[4], in[5]};
    for (int k = 2; k < RILLE_FLOW_SETTINGS; k++) parameters[k] = variable(graph, dtype);
    const rille_flow flow = {graph,      in[0], in[1], in[2], in[3], RILLE_FLOW_SETTINGS,
                             parameters, value, in[0]};
    rille_stage stage = {RILLE_FLOAT64, host, &err};
    expect(dtype != RILLE_FLOAT64 ||
               (rille_flow_build(&flow, &stage, &err) == RILLE_OK &&
                rille_flow_source(&stage, 300, true, &flow_source, &err) == RILLE_OK &&
                rille_cuda_compile(flow_source, 80, true, &binary, &err) == RILLE_OK),
           "a flow");
    rille_stage_clear(&stage);
    rille_integrator_release(integrator);
    rille_graph_destroy(graph);
}

static void compile_cell_fft(rille_cell_fft shape) {
    std::string binary;
    expect(rille_cuda_compile(rille_cell_fft_source(&shape, 2).c_str(), 80, true, &binary, &err) ==
               RILLE_OK,
           "a snapshot's FFT");
}

static void test_unknown_architectures() {
    const char *source = "extern \"C\" __global__ void kernel() {}";
    std::string binary;
    expect(rille_cuda_compile(source, 990, false, &binary, &err) == RILLE_OK &&
               binary.find(".entry kernel") != std::string::npos,
           "a GPU of the future gets PTX");
    expect(rille_cuda_compile(source, 20, false, &binary, &err) == RILLE_EDEVICE,
           "an old one is refused");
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

// Uses a copy just often enough for its compilation to begin. It is never loaded, which needs a
// GPU.
static void use_often(uint8_t rank) {
    RILLE_OWNED rille_array *array = nullptr;
    rille_context *host;
    rille_graph *graph;
    expect(rille_context_shared("cpu", &host, &err) == RILLE_OK &&
               rille_array_create(host, RILLE_FLOAT32, {1, {1}}, &array, &err) == RILLE_OK &&
               rille_graph_create(&graph, &err) == RILLE_OK,
           "making the operand");
    const rille_node node = rille_graph_operand(graph, {array, {}});
    RILLE_LOCAL_PROGRAM program;
    expect(rille_program_build(&program, graph, host, 1, &node, &err) == RILLE_OK, "a program");
    const rille_cuda cuda{host, 0, 86};
    const rille_layout layout{rank, 2, 1};
    CUfunction kernel;
    for (int call = 0; call < 65; call++)
        expect(rille_cuda_choose_kernel(&cuda, &program, &layout, {rank, 4}, &kernel, &err) ==
                       RILLE_OK &&
                   !kernel,
               "interpreting goes on");
    rille_graph_destroy(graph);
}

template <typename Work>
static void expect_clean_exit(const char *what, Work work) {
    const pid_t child = fork();
    if (child == 0) alarm(120), work(), exit(0);
    int status = 1;
    expect(child > 0 && waitpid(child, &status, 0) == child && status == 0, what);
}

// This comes before any other use of NVRTC, whose first one registers its exit handlers.
static void test_leaving_while_compiling(const std::filesystem::path &folder) {
    const auto begin = [] {
        for (uint8_t rank = 1; rank <= 4; rank++) use_often(rank);
        usleep(30000);
    };
    expect_clean_exit("an exit during a compilation", begin);
    std::filesystem::remove_all(folder / "kernels");
    expect_clean_exit("a fork during a compilation",
                      [&] { begin(), expect_clean_exit("the forked process", [] {}); });
    std::filesystem::remove_all(folder / "kernels");
}

// The plug-in loads with no GPU.
static void test_offers() {
    const rille_backend *backend;
    expect(rille_cuda_backend(&backend, &err) == RILLE_OK, "loading the plug-in");
    for (const char *module :
         {"expr", "dense", "fft", "random", "scan", "scatter", "sort", "sample", "snapshot",
          "sparse", "predict", "gains", "thermal", "spectral", "crystal", "gridding"})
        expect(backend->kernels(module) != nullptr, module);
    expect(backend->kernels("spars") == nullptr, "an unknown module has no kernels");
}

int main() {
    std::string folder = std::filesystem::temp_directory_path() / "rille-XXXXXX";
    expect(mkdtemp(folder.data()) && setenv("RILLE_CACHE", folder.c_str(), 1) == 0,
           "making a cache");
    test_leaving_while_compiling(folder);
    test_offers();
    test_damaged_cache(folder);
    test_unknown_architectures();
    for (uint8_t dtype = 0; dtype < RILLE_DTYPE_COUNT; dtype++) {
        const bool odd = dtype % 2;
        compile(rille_dtype(dtype), true, {uint8_t(odd ? 1 : 3), 1, odd});
        compile(rille_dtype(dtype), false,
                {1, 1, odd, true, RILLE_OP_add, RILLE_COMPLEX64, !odd, uint8_t(odd ? 8 : 0)});
    }
    compile_thermal(RILLE_FLOAT64, false, "gauss",
                    {{"x_extent", 1}, {"radial", 8}, {"theta_nodes", 8}, {"phi_nodes", 8}});
    compile_thermal(RILLE_FLOAT64, true, "wide",
                    {{"d", 5}, {"theta_nodes", 8}, {"tolerance", 1e-4}});
    compile_thermal(RILLE_FLOAT32, true, nullptr, {});
    compile_cell_fft({180, 180, 30, 128, false});
    compile_cell_fft({26, 385, 13, 256, true});
    std::filesystem::remove_all(folder);
}
