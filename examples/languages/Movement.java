/**
 * Urban Terror 4.3.4's acceleration and friction, exact to the bit.
 *
 * The order of the operations is the specification. So is !(a > b), which differs from a <= b
 * when a NaN is involved.
 */
public class Movement {
    static final int SLICK = 2; // surfaceFlags
    static final int SPECTATOR = 2; // moveType
    static final int ON_LADDER = 12, KNOCKED_BACK = 64; // moveFlags
    static final int SPECTATING = 2048; // playerFlags
    static final int SLIDING = 1; // entityFlags

    static final class Vector {
        float x, y, z;

        Vector(float x, float y, float z) {
            this.x = x;
            this.y = y;
            this.z = z;
        }

        float dot(Vector other) {
            return x * other.x + y * other.y + z * other.z;
        }
    }

    static void accelerate(Vector v, Vector d, float speed, float coefficient, float frameTime) {
        float gap = speed - v.dot(d);
        if (!(gap > 0)) return;
        float amount = coefficient * frameTime * speed;
        if (!(amount <= gap)) amount = gap;
        v.x += amount * d.x;
        v.y += amount * d.y;
        v.z += amount * d.z;
    }

    static void friction(Vector v, float frameTime, int walking, int waterLevel, int surfaceFlags,
                         int moveType, int moveFlags, int playerFlags, int entityFlags) {
        Vector level = new Vector(v.x, v.y, walking != 0 ? 0 : v.z);
        float speed = (float) Math.sqrt(level.dot(level));
        if (!(speed >= 1)) {
            v.x = v.y = 0;
            return;
        }
        float drop = 0;
        boolean grips = walking != 0 && (surfaceFlags & SLICK) == 0 && (moveFlags & KNOCKED_BACK) == 0;
        if (waterLevel <= 1 && grips) drop += (speed >= 100 ? speed : 100) * 4 * frameTime;
        if (waterLevel != 0) drop += speed * waterLevel * frameTime;
        if ((moveFlags & ON_LADDER) != 0) drop += speed * 3000 * frameTime;
        if (moveType == SPECTATOR || (playerFlags & SPECTATING) != 0) drop += speed * 5 * frameTime;
        if ((entityFlags & SLIDING) != 0) drop = frameTime * 1000 * 0.15f;
        float remaining = speed - drop;
        if (!(remaining >= 0)) remaining = 0;
        float share = remaining / speed;
        v.x *= share;
        v.y *= share;
        v.z *= share;
    }
}
