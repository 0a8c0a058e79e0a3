// One type's part of interpreter_cuda.cu. There is no include guard.

__device__ inline widened widen(T value) {
#if BY_KIND(1, 0, 0)
    return {RILLE_KIND_INTEGER, value, 0, 0};
#elif BY_KIND(0, 1, 0)
    return {RILLE_KIND_REAL, 0, value, 0};
#else
    return {RILLE_KIND_COMPLEX, 0, value.re, value.im};
#endif
}

// The first argument only chooses the type.
__device__ inline cell narrow(T, widened value) {
    if (value.kind == RILLE_KIND_INTEGER) return cell_of(FROM(integer)(value.whole));
#if BY_KIND(0, 0, 1)
    if (value.kind == RILLE_KIND_COMPLEX) return cell_of(FROM(complex)(value.re, value.im));
#endif
    return cell_of(FROM(real)(value.re));
}

__device__ inline cell operate(T, int operation, cell a, cell b, cell c) {
    switch (operation) {
#define RILLE_OPERATION(name, arity, rule, ...)                                                    \
    case RILLE_OP_##name:                                                                          \
        return cell_of(TYPED(rille_##name)(                                                        \
            UP_TO_##arity(value_in<FIRST_##rule>(a), value_in<T>(b), value_in<T>(c))));
#define RILLE_FUNCTION(name, arity, ...) RILLE_OPERATION(name, arity, SAME, )
#include "expr/operations.def"
#undef RILLE_FUNCTION
#undef RILLE_OPERATION
    default: return {};
    }
}
