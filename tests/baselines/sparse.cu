// The baseline for the sparse solvers: the method of OPM Flow's cuSPARSE solver. That is BiCGSTAB
// in double precision on bsrilu02, bsrsv2 and bsrmv, with cuBLAS for the vectors and the scalars on
// the host. The system is on the device, and has been analysed, before anything is timed.
//
// Give a folder that holds ptr, col (int32, from 0), values (3x3 blocks) and b as .npy files, and a
// benchmark's name. It prints "name cusparse seconds", the median of five passes: for the
// factorisation if the name has "update", for one iteration of a solve to 1e-6 if it has
// "iteration", and otherwise for the factorisation and that solve together.
#define DISABLE_CUSPARSE_DEPRECATED
#include "harness.cuh"
#include <cmath>
#include <cublas_v2.h>
#include <cusparse.h>
#include <fstream>
#include <string>
#include <thrust/device_vector.h>

constexpr int block = 3, most_iterations = 2000;
constexpr double tolerance = 1e-6, one = 1, zero = 0;
constexpr auto by_rows = CUSPARSE_DIRECTION_ROW;
constexpr auto plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
constexpr auto by_levels = CUSPARSE_SOLVE_POLICY_USE_LEVEL;

template <typename T>
struct on_device : thrust::device_vector<T> {
    using thrust::device_vector<T>::device_vector;
    operator T *() { return this->data().get(); }
};

// The header's length is in its bytes 8 and 9.
template <typename T>
static on_device<T> read_npy(const std::string &path) {
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    const size_t bytes = file.tellg();
    uint16_t header = 0;
    CHECK(!file.seekg(8).read(reinterpret_cast<char *>(&header), sizeof header));
    std::vector<T> content((bytes - 10 - header) / sizeof(T));
    CHECK(!file.ignore(header).read(reinterpret_cast<char *>(content.data()),
                                    content.size() * sizeof(T)));
    return on_device<T>(content.begin(), content.end());
}

struct solver {
    on_device<int> ptr, col;
    on_device<double> values, b;
    const int length = int(b.size()), rows = length / block, blocks = int(col.size());
    on_device<double> factors = values, x = b, r = b, shadow = b, p = b, z = b, v = b, t = b,
                      between = b;
    on_device<char> workspace;
    cudaStream_t stream;
    cusparseHandle_t sparse;
    cublasHandle_t blas;
    cusparseMatDescr_t general, triangle[2];
    bsrilu02Info_t elimination;
    bsrsv2Info_t sweep[2];

    explicit solver(const std::string &folder)
        : ptr(read_npy<int>(folder + "/ptr.npy")), col(read_npy<int>(folder + "/col.npy")),
          values(read_npy<double>(folder + "/values.npy")), b(read_npy<double>(folder + "/b.npy")) {
        CHECK(cudaStreamCreate(&stream));
        CHECK(cusparseCreate(&sparse) || cusparseSetStream(sparse, stream));
        CHECK(cublasCreate(&blas) || cublasSetStream(blas, stream));
        CHECK(cusparseCreateMatDescr(&general) || cusparseCreateBsrilu02Info(&elimination));
        for (int upper = 0; upper < 2; upper++) {
            CHECK(cusparseCreateMatDescr(&triangle[upper]) ||
                  cusparseCreateBsrsv2Info(&sweep[upper]));
            CHECK(cusparseSetMatFillMode(triangle[upper], upper ? CUSPARSE_FILL_MODE_UPPER
                                                                : CUSPARSE_FILL_MODE_LOWER));
            CHECK(cusparseSetMatDiagType(triangle[upper], upper ? CUSPARSE_DIAG_TYPE_NON_UNIT
                                                                : CUSPARSE_DIAG_TYPE_UNIT));
        }
    }

    void analyse() {
        int bytes[3];
        CHECK(cusparseDbsrilu02_bufferSize(sparse, by_rows, rows, blocks, general, factors, ptr,
                                           col, block, elimination, &bytes[2]));
        for (int k = 0; k < 2; k++)
            CHECK(cusparseDbsrsv2_bufferSize(sparse, by_rows, plain, rows, blocks, triangle[k],
                                             factors, ptr, col, block, sweep[k], &bytes[k]));
        workspace.resize(*std::max_element(bytes, bytes + 3));
        CHECK(cusparseDbsrilu02_analysis(sparse, by_rows, rows, blocks, general, factors, ptr, col,
                                         block, elimination, by_levels, workspace));
        for (int k = 0; k < 2; k++)
            CHECK(cusparseDbsrsv2_analysis(sparse, by_rows, plain, rows, blocks, triangle[k],
                                           factors, ptr, col, block, sweep[k], by_levels,
                                           workspace));
    }

    void factorise() {
        int row;
        CHECK(cudaMemcpyAsync(factors, values, values.size() * sizeof(double),
                              cudaMemcpyDeviceToDevice, stream));
        CHECK(cusparseDbsrilu02(sparse, by_rows, rows, blocks, general, factors, ptr, col, block,
                                elimination, by_levels, workspace));
        CHECK(cusparseXbsrilu02_zeroPivot(sparse, elimination, &row));
    }

    void multiply(const double *from, double *to) {
        CHECK(cusparseDbsrmv(sparse, by_rows, plain, rows, rows, blocks, &one, general, values, ptr,
                             col, block, from, &zero, to));
    }

    // z = inv(M) from, and to = A z.
    void search(const double *from, double *to) {
        const double *chain[] = {from, between, z};
        for (int k = 0; k < 2; k++)
            CHECK(cusparseDbsrsv2_solve(sparse, by_rows, plain, rows, blocks, &one, triangle[k],
                                        factors, ptr, col, block, sweep[k], chain[k],
                                        const_cast<double *>(chain[k + 1]), by_levels, workspace));
        multiply(z, to);
    }

    double dot(const double *left, const double *right) {
        double sum;
        CHECK(cublasDdot(blas, length, left, 1, right, 1, &sum));
        return sum;
    }

    double residual_norm() {
        double norm;
        CHECK(cublasDnrm2(blas, length, r, 1, &norm));
        return norm;
    }

    void add(double factor, const double *from, double *to) {
        CHECK(cublasDaxpy(blas, length, &factor, from, 1, to, 1));
    }
    void scale(double factor, double *vector) {
        CHECK(cublasDscal(blas, length, &factor, vector, 1));
    }

    double true_residual() {
        multiply(x, r);
        scale(-1, r);
        add(1, b, r);
        return residual_norm();
    }

    double advance(double step, const double *product) {
        add(step, z, x);
        add(-step, product, r);
        return residual_norm();
    }

    // Gives the number of iterations.
    double solve() {
        CHECK(cudaMemsetAsync(x, 0, length * sizeof(double), stream));
        const double goal = tolerance * true_residual();
        CHECK(cublasDcopy(blas, length, r, 1, shadow, 1) || cublasDcopy(blas, length, r, 1, p, 1));
        double earlier_rho = 1, alpha = 1, omega = 1;
        for (int k = 1; k <= most_iterations; k++) {
            const double rho = dot(shadow, r);
            if (k > 1)
                add(-omega, v, p), scale(rho / earlier_rho * (alpha / omega), p), add(1, r, p);
            earlier_rho = rho;
            search(p, v);
            alpha = rho / dot(shadow, v);
            if (advance(alpha, v) < goal) return k - 0.5;
            search(r, t);
            omega = dot(t, r) / dot(t, t);
            if (advance(omega, t) < goal) return k;
        }
        return NAN;
    }
};

int main(int count, char **arguments) {
    CHECK(count != 3);
    const std::string name = arguments[2];
    const auto mentions = [&](const char *word) { return name.find(word) != name.npos; };
    solver baseline(arguments[1]);
    baseline.analyse();
    double seconds = median_seconds([&] { baseline.factorise(); }), iterations = 0;
    // The solve also shows that the factors are right, so it runs even if it is not reported.
    const double solving = median_seconds([&] { iterations = baseline.solve(); });
    const double length = sqrt(baseline.dot(baseline.b, baseline.b));
    require_within("the residual", baseline.true_residual() / length, 1.1 * tolerance);
    if (!mentions("update"))
        seconds = mentions("iteration") ? solving / iterations : seconds + solving;
    printf("%s cusparse %.6g\n", name.c_str(), seconds);
}
