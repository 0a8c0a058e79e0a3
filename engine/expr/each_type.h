/* Includes the file named by RILLE_TEMPLATE once for each element type, with TYPE, PART_TYPE, KIND
 * and LIBM set. bool computes as uint8. Generated source sets RILLE_USED_TYPES, a bit for each
 * rille_dtype, so that NVRTC parses no more than it needs. There is no include guard. */

#ifndef RILLE_USED_TYPES
#define RILLE_USED_TYPES 0xFF
#endif

#define KIND INTEGER
#define PART_TYPE TYPE
#if RILLE_USED_TYPES & 0x03
#define TYPE uint8
#include RILLE_TEMPLATE
#undef TYPE
#endif
#if RILLE_USED_TYPES & 0x04
#define TYPE int32
#include RILLE_TEMPLATE
#undef TYPE
#endif
#if RILLE_USED_TYPES & 0x08
#define TYPE int64
#include RILLE_TEMPLATE
#undef TYPE
#endif
#undef KIND
#undef PART_TYPE

#define PART_TYPE float32
#define LIBM f
#if RILLE_USED_TYPES & 0x10
#define KIND REAL
#define TYPE float32
#include RILLE_TEMPLATE
#undef TYPE
#undef KIND
#endif
#if RILLE_USED_TYPES & 0x40
#define KIND COMPLEX
#define TYPE complex64
#include RILLE_TEMPLATE
#undef TYPE
#undef KIND
#endif
#undef LIBM
#undef PART_TYPE

#define PART_TYPE float64
#define LIBM
#if RILLE_USED_TYPES & 0x20
#define KIND REAL
#define TYPE float64
#include RILLE_TEMPLATE
#undef TYPE
#undef KIND
#endif
#if RILLE_USED_TYPES & 0x80
#define KIND COMPLEX
#define TYPE complex128
#include RILLE_TEMPLATE
#undef TYPE
#undef KIND
#endif
#undef LIBM
#undef PART_TYPE

#undef RILLE_TEMPLATE
