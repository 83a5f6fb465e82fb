/* gcc -O2 -ffp-contract=off -shared -fPIC drag.c -o drag.so
 *
 * The signature follows the capture: its inputs in order, and its one output returned. */
float drag(float speed, float dt) {
    float drop = speed * 6.0f * dt;
    return speed - drop;
}

/* Constants given with --set, --switch or `fit` come after the inputs. */
float drag_with(float speed, float dt, float friction) {
    float drop = speed * friction * dt;
    return speed - drop;
}
