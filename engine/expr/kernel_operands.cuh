// Reading a kernel's operands. Compiled by NVRTC, after source.c has defined:
//   RANK, GROUP, PACKED   as in rille_kernel_form
//   OPERANDS, WORDS       how many there are
//   INPUTS(X)             X(operand, type, whether it is in memory and not rille_array_offsets)
//   OUTPUTS(X)            X(operand, type)
//   evaluate              the device function

constexpr int threads = 256;

// A kernel must begin with this. From Hopper on it may be started while the one before it ends,
// which makes a small operation a sixth quicker; see rille_cuda_launch.
RILLE_ELEMENT void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Every member is eight bytes wide, so that expr_cuda.cu can pack them without knowing the sizes.
struct arguments {
    int64_t count;
    int64_t length[RANK];
    struct {
        char *data;
        int64_t stride[RANK];
    } operands[OPERANDS];
    uint64_t words[WORDS + 1];
};

template <typename Element>
struct alignas(sizeof(Element) * GROUP) group {
    Element at[GROUP];
};

// One group of elements of every operand, in registers.
struct values {
#define DECLARE(k, Element, ...) group<Element> operand##k;
    INPUTS(DECLARE) OUTPUTS(DECLARE)
};

struct place {
    int64_t offset[OPERANDS];
};

RILLE_ELEMENT place locate(const arguments &args, uint64_t index) {
    place found = {};
#pragma unroll
    for (int axis = RANK - 1; axis >= 0; axis--) {
        const uint64_t rest = axis > 0 ? index / uint64_t(args.length[axis]) : 0;
        const int64_t along = index - rest * args.length[axis];
#pragma unroll
        for (int k = 0; k < OPERANDS; k++)
            found.offset[k] += along * (PACKED ? 1 : args.operands[k].stride[axis]);
        index = rest;
    }
    return found;
}

template <typename Element>
RILLE_ELEMENT Element *address(const arguments &args, int operand, int64_t offset) {
    return reinterpret_cast<Element *>(args.operands[operand].data) + offset;
}

#define READ_1(k, Element, offset) *address<Element>(args, k, offset)
#define READ_0(k, Element, offset) offset

RILLE_ELEMENT void load_one(const arguments &args, const place &where, values &v, int member) {
#define LOAD_ONE(k, Element, stored)                                                               \
    v.operand##k.at[member] = READ_##stored(k, Element, where.offset[k]);
    INPUTS(LOAD_ONE)
}

// Only for packed operands, at an index that is a multiple of GROUP.
RILLE_ELEMENT void load_group(const arguments &args, int64_t index, values &v) {
#define LOAD_GROUP_1(k, Element)                                                                   \
    v.operand##k = *address<group<Element>>(args, k, uint64_t(index) / GROUP);
#define LOAD_GROUP_0(k, Element)                                                                   \
    for (int m = 0; m < GROUP; m++) v.operand##k.at[m] = index + m;
#define LOAD_GROUP(k, Element, stored) LOAD_GROUP_##stored(k, Element)
    INPUTS(LOAD_GROUP)
}

RILLE_ELEMENT void compute(const arguments &args, values &v, int member) {
#define PASS_INPUT(k, ...) , v.operand##k.at[member]
#define PASS_OUTPUT(k, ...) , &v.operand##k.at[member]
    evaluate(args.words INPUTS(PASS_INPUT) OUTPUTS(PASS_OUTPUT));
}
