/* Three bodies on springs, with drag and a thruster. It logs each body on each frame.
 *
 *     cc -O2 -ffp-contract=off orbit.c -o plain
 *     cc -O2 -ffp-contract=fast -mfma orbit.c -o fused
 */
#include <stdio.h>

typedef struct { float x, v; } Body;

static void step(Body *body, float thrust, float dt) {
    float pull = body->x * -3.7f;
    float force = pull / 1.3f + thrust;
    body->v = body->v + force * dt;
    body->v = body->v / 1.002f;
    body->x = body->x + body->v * dt;
}

int main(void) {
    Body bodies[] = {{40, 0}, {-12.5f, 3}, {7.25f, -9}};
    unsigned seed = 1;
    printf("orbit 1.0 starting\n");
    for (int frame = 0; frame < 200; frame++) {
        seed = seed * 214013 + 2531011;
        float thrust = (float)(seed >> 28) - 8, dt = (float)(15 + frame % 3) / 1000;
        for (int id = 0; id < 3; id++) {
            step(&bodies[id], thrust, dt);
            printf("[INFO] frame=%d id=%d x=%.9g v=%.9g thrust=%.9g dt=%.9g seed=%u\n",
                   frame, id, bodies[id].x, bodies[id].v, thrust, dt, seed);
        }
    }
    return 0;
}
