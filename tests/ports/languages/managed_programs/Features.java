import static java.lang.Math.*;
import java.util.Random;

/** Each method uses one family of features. The tests compare its model with the JVM. */
public class Features {
    static final float[] SINES = new float[1024];
    static final int[][] GRADIENTS = {{1, 1}, {-1, 1}, {1, -1}, {0, -1}};
    static final java.util.List<String> UNUSED = new java.util.ArrayList<>();
    static long state;
    static {
        for (int i = 0; i < SINES.length; i++) SINES[i] = (float) StrictMath.sin(i * Features.TURN / 1024);
    }
    static final double TURN = 2 * PI;

    static double pick(long x) { return 1; }
    static double pick(float x) { return 2; }
    static double pick(double x, double... rest) { return 3 + rest.length; }

    static double[] library(float a, double b, int i, long n) {
        byte small = (byte) a;
        small >>>= 1;
        char c = 'a';
        c += b;
        return new double[] {
            round(a), round(b), rint(b), signum(a), min(a, b), max(a, -a), max(0f, a), abs(i), abs(n),
            floorMod(i, 7), floorDiv(n, -5L), a % 3, b % a, (int) b, (long) a, (short) b, small, c,
            (float) n, i * a, n >>> i, i << n, i / -1, sin(b), pow(b, a), toRadians(b), fma(a, a, -1f),
            Float.floatToIntBits(a), Integer.rotateLeft(i, (int) n), Long.numberOfTrailingZeros(n),
            Integer.remainderUnsigned(i, 10), Double.compare(a, b), SINES[(int) (a * 10.5f) & 1023],
            (true ? i & 7 : 1f) / 2, (i > 0 ? 1 : 2L) << 40, pick(i), pick(a), pick(b, 1, 2), 017 + 0b1 + 0x1.8p1f,
            1.00000005960464477539062500001f, -2147483648, multiplyHigh(n, n) >> 20,
        };
    }

    record Vec(float x, float y) {
        static final Vec ZERO = new Vec(0, 0);
        Vec { if (x > 1e9f) x = 1e9f; }
        Vec plus(int[] step) { return new Vec(x + step[0], y() + step[1]); }
    }

    interface Shape { float area(); default float twice() { return 2 * area(); } }
    static class Square implements Shape {
        float side = 1;
        Square(float side) { this.side += side; }
        public float area() { return side * side; }
    }
    static class Frame extends Square {
        final float hole = side / 2;
        Frame() { this(3); }
        Frame(float side) { super(side * 2); }
        @Override public float area() { return super.area() - hole; }
    }
    static class Box<T> { T held; Box(T held) { this.held = held; } }

    enum Ground {
        ICE(0.98f), SAND(0.5f), ROCK(0.6f);
        final float slip;
        Ground(float slip) { this.slip = slip; }
    }

    static float[] objects(Vec start, int n) {
        Square first = new Square(start.x), second = n > 0 ? new Frame(start.y) : n < -5 ? new Frame() : first;
        second.side -= 1;
        Vec sum = Vec.ZERO;
        for (int i = 0; i < (n & 7); i++) sum = sum.plus(GRADIENTS[i + n & 3]);
        Ground ground = Ground.values()[n % 3];
        double grip = switch (ground) {
            case ICE -> 1;
            case SAND -> { var half = ground.slip / 2; yield half; }
            default -> ground.ordinal();
        };
        Shape shape = new Box<Shape>(second).held;
        return new float[] {first.area(), shape.twice(), sum.x, sum.y, (float) grip, first == second ? 1 : 0};
    }

    static int next() { return (int) ((state = state * 25214903917L + 11) >>> 40); }

    static long flow(long seed, int n, int[] out) {
        state = seed;
        Random random = new Random(seed);
        int total = 100 / n;
        outer:
        for (int i = 0; i < 5; i++) {
            for (int j = 0; j < (n & 15); j++) {
                if (next() % 5 == 0) continue outer;
                if (next() % 17 == 0) break outer;
                total += j;
            }
        }
        switch (total & 3) {
            case 0: total++;
            case 1: total *= 3; break;
            default: total = -total;
        }
        int[] deck = {0, 1, 2};
        for (int i = 2; i > 0; i--) {
            int j = random.nextInt(i + 1), held = deck[i];
            deck[i] = deck[j];
            deck[j] = held;
        }
        for (int card : deck) total = total * 3 + card;
        out[0] = random.nextInt(1 << 30 | 1);
        out[1] += (int) (random.nextDouble() * 1000 + random.nextFloat());
        return total + random.nextLong();
    }
}
