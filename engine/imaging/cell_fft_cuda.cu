// Choosing, compiling and launching the FFT of cell_fft_kernel.cuh.
#include "expr/compiler_cuda.cuh"
#include "imaging/cell_fft_cuda.cuh"
#include "imaging/fft_stages.cuh"

constexpr int largest_prime = 13;
constexpr int most_threads = 768; // on a processor, which leaves each the registers for 32 points

static bool is_smooth(int64_t length) {
    for (int factor = 2; factor <= largest_prime; factor++)
        while (length % factor == 0) length /= factor;
    return length == 1;
}

static int most_radix(const rille_cell_fft *fft) { return fft->is_double ? 16 : 32; }

static int64_t shared_bytes(const rille_cell_fft *fft) {
    const fft_stages stages = plan_stages(int(fft->nx), most_radix(fft));
    const int64_t pitch = fft->nx + (stages.last_radix % 2 ? 0 : fft->nx / stages.last_radix) + 1;
    return ((fft->rows + 1) / 2 * pitch + stages.twiddles) * (fft->is_double ? 16 : 8);
}

// The driver keeps 1 KiB for each.
static int64_t fitting_blocks(const rille_cuda *cuda, const rille_cell_fft *fft) {
    return cuda->shared_bytes / (shared_bytes(fft) + 1024);
}

// The most rows with which so many blocks fit a processor, or 0.
static int64_t most_rows(const rille_cuda *cuda, rille_cell_fft fft, int blocks) {
    for (fft.rows = most_radix(&fft); fft.rows >= rille_smaller(fft.ny, 4); fft.rows--)
        if (fft.ny % fft.rows == 0 && is_smooth(fft.rows) && fitting_blocks(cuda, &fft) >= blocks)
            return fft.rows;
    return 0;
}

// Several blocks on a processor hide each other's waits, but each must go through all the waves.
void rille_cell_fft_plan(const rille_context *context, rille_cell_fft *fft) {
    const rille_cuda *cuda = rille_cuda_of(context);
    if (!is_smooth(fft->nx)) return;
    fft->rows = most_rows(cuda, *fft, 3);
    if (fft->rows < most_radix(fft) / 2) fft->rows = most_rows(cuda, *fft, 1);
    if (fft->rows == 0) return;
    const int64_t blocks = fitting_blocks(cuda, fft);
    fft->lanes = blocks == 1 ? 512 : blocks < 6 ? 256 : 128;
}

std::string rille_cell_fft_source(const rille_cell_fft *fft, int blocks) {
    const auto define = [](const char *name, int64_t value) {
        return std::string("#define ") + name + " " + std::to_string(value) + "\n";
    };
    return (fft->is_double ? "#define REAL double\n" : "#define REAL float\n") +
           define("NY", fft->ny) + define("NX", fft->nx) + define("ROWS", fft->rows) +
           define("THREADS", fft->lanes) + define("BLOCKS", blocks) +
           define("MOST_RADIX", most_radix(fft)) + "#include \"imaging/cell_fft_kernel.cuh\"\n";
}

rille_status rille_cell_fft_run(rille_context *context, const rille_cell_fft *fft,
                                const rille_cell_fft_job *job, int64_t images,
                                rille_error *err) try {
    const rille_cuda *cuda = rille_cuda_of(context);
    const int blocks = int(rille_smaller(fitting_blocks(cuda, fft), most_threads / fft->lanes));
    CUfunction kernel;
    void *arguments[] = {const_cast<rille_cell_fft_job *>(job)};
    RILLE_TRY(rille_cuda_select(cuda, err));
    RILLE_TRY(rille_cuda_find(cuda, rille_cell_fft_source(fft, blocks).c_str(), "transform_waves",
                              true, &kernel, err));
    const rille_kernel_call call = {
        nullptr,           "a snapshot's FFT", {fft->ny / fft->rows, images, 1}, {fft->lanes, 1, 1},
        shared_bytes(fft), arguments};
    return rille_cuda_launch_call(cuda, kernel, &call, err);
} catch (const std::exception &failure) {
    return rille_cuda_thrown(failure, err);
}
