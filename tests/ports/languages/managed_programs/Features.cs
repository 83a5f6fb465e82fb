// Each method uses one family of features. The tests compare its model with the runtime.
using System;
using static System.Math;
using Real = System.Single;

namespace Game {
    [Flags] enum Ground : byte { None, Ice, Sand = 4, Both = Ice | Sand }

    struct Vec {
        public Real x, y;
        public Vec(float x, float y) { this.x = x; this.y = y; }
        public static Vec One { get; } = new Vec(1, 1);
        public float Size => MathF.Sqrt(x * x + y * y);
        public float this[int i] { get { return i == 0 ? x : y; } set { if (i == 0) x = value; else y = value; } }
        public void Halve() { x /= 2; y /= 2; }
        public static Vec operator +(Vec a, Vec b) => new Vec(a.x + b.x, a.y + b.y);
        public static Vec operator *(Vec a, float k) { a.x *= k; a.y *= k; return a; }
        public static Vec operator *(Vec a, Vec b) => new Vec { x = a.x * b.x, y = a.y * b.y };
        public static Vec operator -(Vec a) => a * -1;
    }

    struct Fixed {
        public int raw;
        public static implicit operator Fixed(int whole) => new Fixed { raw = whole << 16 };
        public static explicit operator float(Fixed a) => a.raw / 65536f;
        public static Fixed operator *(Fixed a, Fixed b) => new Fixed { raw = (int)((long)a.raw * b.raw >> 16) };
    }

    abstract class Shape {
        protected float side = 1;
        public abstract float Area { get; }
        public virtual float Twice() => 2 * Area;
    }
    class Square : Shape {
        public Square(float side) { this.side += side; }
        public override float Area => side * side;
    }
    class Frame : Square {
        public Frame(float side = 3) : base(side * 2) { }
        public override float Twice() => base.Twice() - side;
    }

    static class Extensions {
        public static float Squared(this float x) => x * x;
    }

    static class Features {
        const float Third = 1f / 3f, Later = Third * Factor;
        const int Factor = 3;
        static readonly Vec Gravity = new Vec(0, -9.8f);
        static readonly float[,] Grid = { { 1, 2, 3 }, { 4, 5, 6 } };
        static readonly float[] Sines;
        static Features() {
            Sines = new float[64];
            for (var i = 0; i < Sines.Length; i++) Sines[i] = MathF.Sin(i * MathF.PI / 32);
        }

        static double[] library(float a, double b, int i, uint u, ulong n) {
            byte small = (byte)i;
            small += 200;
            float near = Clamp(a, -100f, 100f);
            return new double[] {
                Round(b * 3), Round(b, MidpointRounding.AwayFromZero), MathF.Round(a * 3), Truncate(a), Ceiling(b),
                Min(a, b), Max(a, -a), Min(-a, a), Max(i, u), Max(u, 1), Abs(a), a % 3, b % a, near, small,
                a == a ? (int)near : 0, u * 3, u * i, -u, u >> i, n >> i, (long)n >> i, (float)n, (double)n, (float)u,
                n / 7, u % 10, i % -3, i * a, Sin(b), Pow(b, a), MathF.Cos(a), Sines[i & 63], Grid[i & 1, u % 3],
                a == a ? BitConverter.ToInt32(BitConverter.GetBytes(a), 0) : 0, true ? i : 1f, (i > 0 ? u : 1) << 31,
                0.1f * 3f, (int)(0.7f * 10f), Later, Third * 3, -(0.1f * 3f), (0.1f * 3f) * a, 0.1f * 3f + b,
                (float)(0.1f * 3f) - 0.3f, (16777216f + 1f) > 16777216f ? 1 : 0, -2147483648 + i, float.MaxValue,
                1.00000005960464477539062500001f, unchecked((int)0x80000001) * i, a.Squared(),
            };
        }

        static void Swap<T>(ref T a, ref T b) { T held = a; a = b; b = held; }
        static (float low, float high) Ordered(float a, float b) => a < b ? (a, b) : (b, a);
        static void Turn(in Vec v, ref Vec turned) { turned.x = -v.y; turned.y = v.x; }
        static void Split(Vec v, out float x, out float y) { x = v.x; y = v.y; }

        static (float size, Vec sum) structs(ref Vec v, int n, out float rest) {
            Vec copy = v, sum = default(Vec);
            copy.Halve();
            Gravity.Halve();
            var bodies = new Vec[3];
            bodies[n & 1] = copy;
            bodies[n >> 1 & 1].Halve();
            bodies[2][n & 1] += 5;
            for (int i = 0; i < (n & 7); i++) sum += -Vec.One * i + Gravity * bodies[i % 3];
            foreach (var body in bodies) sum += body;
            Swap(ref v.x, ref v.y);
            var (low, high) = Ordered(v.x, v.y);
            (low, high) = (high, low);
            Turn(bodies[n & 1], ref sum);
            Split(sum, out var x, out float y);
            Fixed scaled = n;
            rest = x - y + Ordered(low, b: 1).high + (float)(scaled * 3) + high;
            return (n > 0 ? copy.Size : 0, sum);
        }

        static float classes(float a, Ground ground, int n) {
            Shape shape = (ground & Ground.Ice) != 0 ? new Frame() : new Square(a);
            switch (ground) {
                case Ground.None:
                case Ground.Both: a += 1; break;
                default: a *= (int)ground; break;
            }
            return shape.Twice() + a + int.MinValue / n + Abs(n);
        }
    }
}
