// When a map or a fold is interpreted, and when it is compiled.
//
// A job meets dozens of expressions that it uses once or twice, and compiling them would be most of
// its time. So one that is not in the disk cache is interpreted at first. If it proves to be much
// used it is compiled in the background, while interpretation goes on. The caller waits for the
// compiler only once interpretation has cost about as much.
#include "expr/compiler_cuda.cuh"
#include "expr/interpreter_cuda.cuh"
#include <atomic>
#include <memory>
#include <mutex>
#include <pthread.h>
#include <unordered_map>

extern "C" {
#include "core/background.h"
}

// Work is steps times elements.
constexpr int64_t calls_worth_compiling = 64, work_worth_compiling = int64_t(1) << 28,
                  work_worth_waiting = int64_t(1) << 32;

namespace {

std::atomic<bool> is_cancelling;

struct compilation : rille_errand {
    std::string source;
    int architecture;
    std::string binary; // empty if it was dropped or has failed
    bool is_sent = false;

    compilation(const char *text, int target)
        : rille_errand{compile}, source(text), architecture(target) {}
    ~compilation() {
        if (is_sent) rille_errand_withdraw(this);
    }

    static void compile(rille_errand *errand) {
        compilation *self = static_cast<compilation *>(errand);
        rille_error ignored;
        try {
            if (is_cancelling || rille_cuda_compile(self->source.c_str(), self->architecture, false,
                                                    &self->binary, &ignored) != RILLE_OK)
                self->binary.clear();
        } catch (const std::exception &) {
            self->binary.clear();
        }
    }
};

struct known_kernel {
    CUfunction compiled;
    int64_t calls, work; // while it was interpreted
    std::unique_ptr<compilation> pending;
};

std::mutex lock;
std::unordered_map<std::string, known_kernel> kernels;

// Waits for the compilation that has begun, if any. The others are asked for again when needed.
void lock_and_cancel() {
    lock.lock();
    is_cancelling = true;
    for (auto &each : kernels) each.second.pending.reset();
    is_cancelling = false;
}

void unlock() { lock.unlock(); }

// NVRTC must not be at work when the process forks or exits. It registers exit handlers as it goes,
// which would run before one of ours; but a thread's destructors come before them all.
void cancel_at_fork_and_exit() {
    struct guard {
        ~guard() { lock_and_cancel(), unlock(); }
    };
    static std::once_flag once;
    std::call_once(once, pthread_atfork, lock_and_cancel, unlock, unlock);
    static thread_local guard of_this_thread;
}

template <typename Item>
void append(std::string &key, const Item *items, int count) {
    key.append(reinterpret_cast<const char *>(items), count * sizeof(Item));
}

known_kernel &entry_for(int device, const rille_program *program, rille_kernel_form form) {
    static std::string key; // kept for its capacity
    key.clear();
    append(key, &device, 1);
    append(key, &form, 1);
    append(key, &program->output_count, 1);
    append(key, program->outputs, program->output_count);
    append(key, program->steps, program->step_count);
    return kernels[key];
}

rille_status compile_now(const rille_cuda *cuda, const rille_program *program,
                         rille_kernel_form form, known_kernel &known, rille_error *err) {
    RILLE_SCRATCH char *source = nullptr;
    RILLE_TRY(rille_source_kernel(program, form, &source, err));
    return rille_cuda_load(cuda, source, "kernel", false, &known.compiled, err);
}

rille_status compile_later(const rille_cuda *cuda, const rille_program *program,
                           rille_kernel_form form, known_kernel &known, rille_error *err) {
    RILLE_SCRATCH char *source = nullptr;
    RILLE_TRY(rille_source_kernel(program, form, &source, err));
    cancel_at_fork_and_exit();
    auto errand = std::make_unique<compilation>(source, cuda->architecture);
    errand->is_sent = rille_errand_send(errand.get(), err) == RILLE_OK;
    if (!errand->is_sent) return compile_now(cuda, program, form, known, err);
    known.pending = std::move(errand);
    return RILLE_OK;
}

// Waits for the errand if it has begun, and else does its work.
rille_status collect(const rille_cuda *cuda, const rille_program *program, rille_kernel_form form,
                     known_kernel &known, rille_error *err) {
    const std::unique_ptr<compilation> done = std::move(known.pending);
    rille_errand_withdraw(done.get());
    return done->binary.empty()
               ? compile_now(cuda, program, form, known, err)
               : rille_cuda_load_binary(cuda, done->binary, "kernel", &known.compiled, err);
}

rille_status load_if_cached(const rille_cuda *cuda, const rille_program *program,
                            rille_kernel_form form, known_kernel &known, rille_error *err) {
    RILLE_SCRATCH char *source = nullptr;
    std::string binary;
    RILLE_TRY(rille_source_kernel(program, form, &source, err));
    if (!rille_cuda_find_cached(source, cuda->architecture, false, &binary)) return RILLE_OK;
    return rille_cuda_load_binary(cuda, binary, "kernel", &known.compiled, err);
}

rille_status count_call(const rille_cuda *cuda, const rille_program *program,
                        const rille_layout *layout, rille_kernel_form form, known_kernel &known,
                        rille_error *err) {
    static const bool compiles_all = getenv("RILLE_TEST_COMPILE_ALL") != nullptr;
    known.calls++;
    known.work += rille_smaller(layout->count, work_worth_waiting) * (program->step_count + 1);
    const bool waits = compiles_all || known.work > work_worth_waiting ||
                       !rille_cuda_can_interpret(program, layout);
    if (known.pending && (waits || rille_errand_is_done(known.pending.get())))
        return collect(cuda, program, form, known, err);
    if (waits) return compile_now(cuda, program, form, known, err);
    if (known.calls == 1) RILLE_TRY(load_if_cached(cuda, program, form, known, err));
    const bool is_much_used =
        known.calls > calls_worth_compiling || known.work > work_worth_compiling;
    if (known.compiled || known.pending || !is_much_used) return RILLE_OK;
    return compile_later(cuda, program, form, known, err);
}

} // namespace

rille_status rille_cuda_choose_kernel(const rille_cuda *cuda, const rille_program *program,
                                      const rille_layout *layout, rille_kernel_form form,
                                      CUfunction *kernel, rille_error *err) try {
    const std::lock_guard<std::mutex> hold(lock);
    known_kernel &known = entry_for(cuda->device, program, form);
    if (!known.compiled) RILLE_TRY(count_call(cuda, program, layout, form, known, err));
    *kernel = known.compiled;
    return RILLE_OK;
} catch (const std::exception &failure) {
    return rille_cuda_thrown(failure, err);
}
