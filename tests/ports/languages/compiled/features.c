#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define AXES 3
typedef float vec3_t[AXES];
typedef struct { int time; vec3_t base; char kind; struct trail *next; } trajectory_t;
typedef struct { float x, y, z; } point;
struct colour { uint8_t r, g, b; };
enum mode { WALK, RUN = 5 };
float gravity = 800;
static const float gains[4] = {0.5f, 1.25f, -3, 1e-3f};
static const float *const rows[2] = {gains, gains + 2};
int elsewhere(void);
int unused(void) { return elsewhere(); }

static void scale(vec3_t v, float s, vec3_t out) { for (int i = 0; i < AXES; i++) out[i] = v[i] * s; }
void evaluate(const trajectory_t *tr, int now, float at[3]) {
    scale((float *)tr->base, (now - tr->time) * 0.001f, at);
    at[2] -= tr->kind ? gravity : 0;
}
inline float length(float *v) { return sqrtf(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]); }
point cross(point a, point b) { return (point){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
struct colour swap(struct colour c, bool really) { if (really) { uint8_t r = c.r; c.r = c.b; c.b = r; } return c; }
int changed_copy(trajectory_t tr) { tr.time += 7; return tr.time + (int)tr.base[1]; }
float pun(float x) {
    union { float f; uint32_t u; } w = {fabsf(x) + 1};
    w.u = 0x5f3759df - (w.u >> 1);
    float y;
    memcpy(&y, &w, sizeof y);
    return y;
}
static int gcd(int a, int b) { return b ? gcd(b, a % b) : a; }
static float twice(float x) { return x + x; }
double control(int n, float x, enum mode mode) {
    float (*apply)(float) = n & 1 ? twice : NULL, sums[8] = {0};
    switch (n & 7) { case 0: case 3: x += 1; /* falls through */ case 4: x *= 3; break; default: x -= rows[n & 1][1]; }
    sums[n & 7] = apply && mode != RUN ? apply(x) : x;
    do { n /= 3; if (n == 5) goto out; } while (abs(n) > 9);
out:
    printf("%s", "");
    return sums[3] + sums[4] + gcd(n, 12) + gains[n & 3];
}
double library(float x, double y) {
    float whole, fraction = modff(x, &whole);
    long double wide = (long double)x * y + 0.1L;
    return fraction * whole + sinf(x) + pow(fabs(y), 0.3) + fmodf(x, 7) + floor(y) + roundf(x) + lrintf(x) + fmaf(x, x, 1) + copysign(2, y)
        + fmaxf(x, 3) + ldexpf(x, 3) + atan2f(x, 2) + !!isnan(x) + !!isinf(y) + !!signbit(y) + (double)wide;
}
uint64_t mix(uint64_t a, int16_t b) {
    unsigned __int128 product = (unsigned __int128)a * 0x9e3779b97f4a7c15u + b;
    return (uint64_t)(product >> 64) ^ __builtin_bswap64((uint64_t)product) ^ __builtin_clz(b | 1) ^ __builtin_ctzll(a | 64);
}
float heap(float x) { float *v = calloc(4, sizeof *v); v[2] = x; x = v[1] + v[2]; free(v); return x; }
int main(void) { return 1; }
