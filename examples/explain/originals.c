/* The originals of swell.py and glide.py. The captures beside this file were recorded with:
 *
 *   gcc -ffp-contract=off -shared -fPIC -o originals.so originals.c -lm
 *   samebits capture originals.so:swell --inputs x=-50..50 --count 200 -o swell.csv
 *   samebits capture originals.so:glide --inputs speed=0..400,dt=0..0.1 --count 200 -o glide.csv
 */
#include <math.h>

static float height(int cell) {
    int i = cell & 127;
    return (i * i * 11 + i * 5) % 127 / 64.0f - 1;
}

float swell(float x) {
    float total = 0;
    for (int k = 0; k < 3; k++) {
        float at = x * 0.35f + k * 9.3f;
        int cell = (int)floorf(at);
        total += height(cell) + (at - cell) * (height(cell + 1) - height(cell));
    }
    return total;
}

float glide(float speed, float dt) {
    return speed - speed * 0.4f * dt - 0.002f * speed * speed * dt;
}
