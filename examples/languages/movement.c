/* Urban Terror 4.3.4's acceleration and friction, exact to the bit.
 *
 * The order of the operations is the specification. So is !(a > b), which differs from a <= b
 * when a NaN is involved.
 */
#include <math.h>

enum { SLICK = 2 };                         /* surface_flags */
enum { SPECTATOR = 2 };                     /* move_type */
enum { ON_LADDER = 12, KNOCKED_BACK = 64 }; /* move_flags */
enum { SPECTATING = 2048 };                 /* player_flags */
enum { SLIDING = 1 };                       /* entity_flags */

typedef struct { float x, y, z; } vector;

static float dot(const vector *a, const vector *b) {
    return a->x * b->x + a->y * b->y + a->z * b->z;
}

void accelerate(vector *v, const vector *d, float speed, float coefficient, float frame_time) {
    float gap = speed - dot(v, d);
    if (!(gap > 0)) return;
    float amount = coefficient * frame_time * speed;
    if (!(amount <= gap)) amount = gap;
    v->x += amount * d->x;
    v->y += amount * d->y;
    v->z += amount * d->z;
}

void friction(vector *v, float frame_time, int walking, int water_level, int surface_flags,
              int move_type, int move_flags, int player_flags, int entity_flags) {
    vector level = *v;
    if (walking) level.z = 0;
    float speed = sqrtf(dot(&level, &level));
    if (!(speed >= 1)) {
        v->x = v->y = 0;
        return;
    }
    float drop = 0;
    if (water_level <= 1 && walking && !(surface_flags & SLICK) && !(move_flags & KNOCKED_BACK))
        drop += (speed >= 100 ? speed : 100) * 4 * frame_time;
    if (water_level) drop += speed * water_level * frame_time;
    if (move_flags & ON_LADDER) drop += speed * 3000 * frame_time;
    if (move_type == SPECTATOR || player_flags & SPECTATING) drop += speed * 5 * frame_time;
    if (entity_flags & SLIDING) drop = frame_time * 1000 * 0.15f;
    float remaining = speed - drop;
    if (!(remaining >= 0)) remaining = 0;
    float share = remaining / speed;
    v->x *= share;
    v->y *= share;
    v->z *= share;
}
