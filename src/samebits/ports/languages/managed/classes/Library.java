// The parts of Java's library that samebits models, written from their documentation in the subset
// that it models. A native method is in natives.py, or else is asked of the real runtime. A line
// that ends in "// T: a b" stands for one line with each of those words in the place of T.
// A name must have all of its overloads here, or a call could choose the wrong one.

class Math {
    static final double PI = 3.141592653589793, E = 2.718281828459045;
    static native double T(double x); // T: sqrt floor ceil rint sin cos tan asin acos atan
    static native double T(double x); // T: sinh cosh tanh exp expm1 log log10 log1p cbrt
    static native double T(double a, double b); // T: pow atan2 hypot IEEEremainder
    static native T abs(T x); // T: float double
    static T abs(T x) { return x < 0 ? -x : x; } // T: int long
    static native T min(T a, T b); // T: int long float double
    static native T max(T a, T b); // T: int long float double
    static native T fma(T a, T b, T c); // T: float double
    static native long multiplyHigh(long a, long b);
    static T signum(T x) { return x > 0 ? 1 : x < 0 ? -1 : x; } // T: float double
    static int round(float x) { return (int) halfUp(x); }
    static long round(double x) { return (long) halfUp(x); }
    static double halfUp(double x) { double up = ceil(x); return up - 0.5 > x ? up - 1 : up; }
    static double toRadians(double x) { return x * 0.017453292519943295; }
    static double toDegrees(double x) { return x * 57.29577951308232; }
    static T floorDiv(T a, T b) { return a % b != 0 && (a ^ b) < 0 ? a / b - 1 : a / b; } // T: int long
    static T floorMod(T a, T b) { T r = a % b; return r != 0 && (a ^ b) < 0 ? r + b : r; } // T: int long
    static int floorMod(long a, int b) { return (int) floorMod(a, (long) b); }
    static float copySign(float x, float sign) { return Float.floatToRawIntBits(sign) < 0 ? -abs(x) : abs(x); }
    static double copySign(double x, double sign) { return Double.doubleToRawLongBits(sign) < 0 ? -abs(x) : abs(x); }
    static int toIntExact(long x) { if ((int) x != x) throw new ArithmeticException(); return (int) x; }
}

class StrictMath {
    static final double PI = Math.PI, E = Math.E;
    static native double T(double x); // T: sqrt floor ceil rint sin cos tan asin acos atan
    static native double T(double x); // T: sinh cosh tanh exp expm1 log log10 log1p cbrt
    static native double T(double a, double b); // T: pow atan2 hypot IEEEremainder
    static T abs(T x) { return Math.abs(x); } // T: int long float double
    static native T min(T a, T b); // T: int long float double
    static native T max(T a, T b); // T: int long float double
    static native T fma(T a, T b, T c); // T: float double
    static int round(float x) { return Math.round(x); }
    static long round(double x) { return Math.round(x); }
    static double T(double x) { return Math.T(x); } // T: toRadians toDegrees
}

class Float {
    static final float MAX_VALUE = 0x1.fffffeP+127f, MIN_VALUE = 0x1P-149f, MIN_NORMAL = 0x1P-126f;
    static final float POSITIVE_INFINITY = 1f / 0f, NEGATIVE_INFINITY = -1f / 0f;
    static final float NaN = intBitsToFloat(0x7fc00000);
    static native int floatToRawIntBits(float x);
    static native float intBitsToFloat(int bits);
    static int floatToIntBits(float x) { return x != x ? 0x7fc00000 : floatToRawIntBits(x); }
    static native float T(float a, float b); // T: min max
    static boolean isNaN(float x) { return x != x; }
    static boolean isFinite(float x) { return Math.abs(x) <= MAX_VALUE; }
    static boolean isInfinite(float x) { return Math.abs(x) > MAX_VALUE; }
    static int compare(float a, float b) { return a < b ? -1 : a > b ? 1 : Integer.compare(floatToIntBits(a), floatToIntBits(b)); }
}

class Double {
    static final double MAX_VALUE = 0x1.fffffffffffffP+1023, MIN_VALUE = 0x1P-1074, MIN_NORMAL = 0x1P-1022;
    static final double POSITIVE_INFINITY = 1.0 / 0.0, NEGATIVE_INFINITY = -1.0 / 0.0;
    static final double NaN = longBitsToDouble(0x7ff8000000000000L);
    static native long doubleToRawLongBits(double x);
    static native double longBitsToDouble(long bits);
    static long doubleToLongBits(double x) { return x != x ? 0x7ff8000000000000L : doubleToRawLongBits(x); }
    static native double T(double a, double b); // T: min max
    static boolean isNaN(double x) { return x != x; }
    static boolean isFinite(double x) { return Math.abs(x) <= MAX_VALUE; }
    static boolean isInfinite(double x) { return Math.abs(x) > MAX_VALUE; }
    static int compare(double a, double b) { return a < b ? -1 : a > b ? 1 : Long.compare(doubleToLongBits(a), doubleToLongBits(b)); }
}

class Integer {
    static final int MAX_VALUE = 0x7fffffff, MIN_VALUE = 0x80000000, SIZE = 32;
    static native int T(int x); // T: bitCount numberOfLeadingZeros
    static native int T(int a, int b); // T: min max rawDivideUnsigned rawRemainderUnsigned
    static int divideUnsigned(int a, int b) { return b == 0 ? a / b : rawDivideUnsigned(a, b); }
    static int remainderUnsigned(int a, int b) { return b == 0 ? a % b : rawRemainderUnsigned(a, b); }
    static int numberOfTrailingZeros(int x) { return bitCount(~x & x - 1); }
    static int rotateLeft(int x, int n) { return x << n | x >>> -n; }
    static int rotateRight(int x, int n) { return x >>> n | x << -n; }
    static int compare(int a, int b) { return a < b ? -1 : a == b ? 0 : 1; }
    static int compareUnsigned(int a, int b) { return compare(a ^ MIN_VALUE, b ^ MIN_VALUE); }
    static int signum(int x) { return compare(x, 0); }
    static long toUnsignedLong(int x) { return x & 0xffffffffL; }
}

class Long {
    static final long MAX_VALUE = 0x7fffffffffffffffL, MIN_VALUE = 0x8000000000000000L;
    static native int T(long x); // T: bitCount numberOfLeadingZeros
    static native long T(long a, long b); // T: min max rawDivideUnsigned rawRemainderUnsigned
    static long divideUnsigned(long a, long b) { return b == 0 ? a / b : rawDivideUnsigned(a, b); }
    static long remainderUnsigned(long a, long b) { return b == 0 ? a % b : rawRemainderUnsigned(a, b); }
    static int numberOfTrailingZeros(long x) { return bitCount(~x & x - 1); }
    static long rotateLeft(long x, int n) { return x << n | x >>> -n; }
    static long rotateRight(long x, int n) { return x >>> n | x << -n; }
    static int compare(long a, long b) { return a < b ? -1 : a == b ? 0 : 1; }
    static int compareUnsigned(long a, long b) { return compare(a ^ MIN_VALUE, b ^ MIN_VALUE); }
    static int signum(long x) { return compare(x, 0); }
    static int hashCode(long x) { return (int) (x ^ x >>> 32); }
}

class Short {
    static final short MAX_VALUE = 32767, MIN_VALUE = -32768;
    static int toUnsignedInt(short x) { return x & 0xffff; }
}

class Byte {
    static final byte MAX_VALUE = 127, MIN_VALUE = -128;
    static int toUnsignedInt(byte x) { return x & 0xff; }
}

// These two are in java.util.

class Arrays {
    static void fill(T[] a, T x) { for (int i = 0; i < a.length; i++) a[i] = x; } // T: boolean byte short char int long float double
}

class Random {
    private long state;
    Random(long seed) { setSeed(seed); }
    void setSeed(long seed) { state = (seed ^ 0x5DEECE66DL) & 0xffffffffffffL; }
    private int next(int bits) { state = state * 0x5DEECE66DL + 11 & 0xffffffffffffL; return (int) (state >>> 48 - bits); }
    int nextInt() { return next(32); }
    long nextLong() { return ((long) next(32) << 32) + next(32); }
    boolean nextBoolean() { return next(1) != 0; }
    float nextFloat() { return next(24) * 0x1P-24f; }
    double nextDouble() { return (((long) next(26) << 27) + next(27)) * 0x1P-53; }
    int nextInt(int bound) {
        if (bound <= 0) throw new IllegalArgumentException();
        int drawn = next(31);
        if ((bound & bound - 1) == 0) return (int) ((long) bound * drawn >> 31);
        // A draw from the last, incomplete run of `bound` numbers is thrown away.
        while (drawn - drawn % bound + (bound - 1) < 0) drawn = next(31);
        return drawn % bound;
    }
}
