// Choosing, compiling and launching the FFT of cell_fft_kernel.cuh.
#include "expr/compiler_cuda.cuh"
#include "imaging/cell_fft_cuda.cuh"
#include "imaging/fft_stages.cuh"

constexpr int largest_prime = 13;

static bool is_smooth(int64_t length) {
    for (int factor = 2; factor <= largest_prime; factor++)
        while (length % factor == 0) length /= factor;
    return length == 1;
}

static int64_t width_of(const rille_cell_fft *shape) {
    return shape->nx % 2 ? shape->nx : shape->nx / 2;
}

static int most_radix(const rille_cell_fft *shape) { return shape->is_double ? 16 : 32; }

static int64_t shared_bytes(const rille_cell_fft *shape) {
    const int width = int(width_of(shape));
    const fft_stages across = plan_stages(width, most_radix(shape)),
                     down = plan_stages(int(shape->rows), most_radix(shape));
    const int64_t pitch = width + (across.last_radix % 2 ? 0 : width / across.last_radix);
    return (shape->rows * pitch + across.twiddles + down.twiddles + width / 2 + 1) *
           (shape->is_double ? 16 : 8);
}

// Several blocks on a processor hide each other's waits, but each must go through all the cells.
int64_t rille_cell_fft_rows(const rille_context *context, rille_cell_fft shape) {
    if (!is_smooth(shape.ny) || !is_smooth(shape.nx)) return 0;
    for (int blocks = 3; blocks >= 1; blocks--)
        for (shape.rows = shape.ny; shape.rows >= rille_smaller(shape.ny, 8); shape.rows--)
            if (shape.ny % shape.rows == 0 &&
                shared_bytes(&shape) + 1024 <= rille_cuda_of(context)->shared_bytes / blocks)
                return shape.rows;
    return 0;
}

std::string rille_cell_fft_source(const rille_cell_fft *shape, int threads, int blocks) {
    const auto define = [](const char *name, int64_t value) {
        return std::string("#define ") + name + " " + std::to_string(value) + "\n";
    };
    return (shape->is_double ? "#define REAL double\n" : "#define REAL float\n") +
           define("NY", shape->ny) + define("NX", shape->nx) + define("ROWS", shape->rows) +
           define("THREADS", threads) + define("BLOCKS", blocks) +
           define("MOST_RADIX", most_radix(shape)) + "#include \"imaging/cell_fft_kernel.cuh\"\n";
}

rille_status rille_cell_fft_run(rille_context *context, const rille_cell_fft *shape,
                                const rille_cell_fft_job *job, int64_t images,
                                rille_error *err) try {
    const rille_cuda *cuda = rille_cuda_of(context);
    const int64_t bytes = shared_bytes(shape),
                  fitting = rille_larger(1, cuda->shared_bytes / (bytes + 1024));
    const int threads = fitting > 1 ? 256 : 512, blocks = int(rille_smaller(fitting, 3));
    CUfunction kernel;
    void *arguments[] = {const_cast<rille_cell_fft_job *>(job)};
    RILLE_TRY(rille_cuda_select(cuda, err));
    RILLE_TRY(rille_cuda_find(cuda, rille_cell_fft_source(shape, threads, blocks).c_str(), "kernel",
                              true, &kernel, err));
    const rille_kernel_call call = {
        nullptr, "a snapshot's FFT", {shape->ny / shape->rows, images, 1}, {threads, 1, 1},
        bytes,   arguments};
    return rille_cuda_launch_call(cuda, kernel, &call, err);
} catch (const std::exception &failure) {
    return rille_cuda_thrown(failure, err);
}
