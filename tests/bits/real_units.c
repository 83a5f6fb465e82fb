/* One operation on this processor's own x87 or SSE unit, under a given control word. */
#include <string.h>
#include <xmmintrin.h>

enum { ADD, SUBTRACT, MULTIPLY, DIVIDE, ROOT, WHOLE, TO_F32, TO_F64, FUSED };

#define X87(code) __asm__ volatile("fldt %2; fldt %1; " code "; fstp %%st(0)" : "=m"(*out) : "m"(*a), "m"(*b))

void x87(int operation, unsigned short control, long double *a, long double *b, long double *out) {
    unsigned short saved;
    __asm__ volatile("fnstcw %0; fldcw %1" : "=m"(saved) : "m"(control));
    switch (operation) {
    case ADD: X87("fadd %%st(1), %%st; fstpt %0"); break;
    case SUBTRACT: X87("fsub %%st(1), %%st; fstpt %0"); break;
    case MULTIPLY: X87("fmul %%st(1), %%st; fstpt %0"); break;
    case DIVIDE: X87("fdiv %%st(1), %%st; fstpt %0"); break;
    case ROOT: X87("fsqrt; fstpt %0"); break;
    case WHOLE: X87("frndint; fstpt %0"); break;
    case TO_F32: X87("fstps %0"); break;
    case TO_F64: X87("fstpl %0"); break;
    }
    __asm__ volatile("fnclex; fldcw %0" : : "m"(saved));
}

#define SSE(code) __asm__ volatile(code : "+x"(x) : "x"(y), "x"(z))
#define UNIT(name, type, s)                                                  \
    void name(int operation, unsigned control, type *a, type *b, type *out) { \
        unsigned saved = _mm_getcsr();                                       \
        type x = *a, y = *b, z = *out;                                       \
        _mm_setcsr(control);                                                 \
        switch (operation) {                                                 \
        case ADD: SSE("adds" s " %1, %0"); break;                            \
        case SUBTRACT: SSE("subs" s " %1, %0"); break;                       \
        case MULTIPLY: SSE("muls" s " %1, %0"); break;                       \
        case DIVIDE: SSE("divs" s " %1, %0"); break;                         \
        case ROOT: SSE("sqrts" s " %0, %0"); break;                          \
        case WHOLE: SSE("rounds" s " $4, %0, %0"); break;                    \
        case FUSED: SSE("vfmadd132s" s " %1, %2, %0"); break;                \
        }                                                                    \
        _mm_setcsr(saved);                                                   \
        *out = x;                                                            \
    }

UNIT(sse32, float, "s")
UNIT(sse64, double, "d")
