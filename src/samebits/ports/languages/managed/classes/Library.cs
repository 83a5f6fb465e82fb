// The parts of .NET's library that samebits models. Library.java says how to read this file.

namespace System {
    enum MidpointRounding { ToEven, AwayFromZero }

    class Math {
        const double PI = 3.141592653589793, E = 2.718281828459045, Tau = 6.283185307179586;
        static extern double T(double x); // T: Sqrt Floor Ceiling Truncate Round RoundAway Abs
        static extern double T(double x); // T: Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Exp Log Log10 Cbrt
        static extern double T(double a, double b); // T: Pow Atan2 Log IEEERemainder
        static extern double FusedMultiplyAdd(double a, double b, double c);
        static extern float Abs(float x);
        static T Abs(T x) { if (x == T.MinValue) throw null; return x < 0 ? (T)(-x) : x; } // T: sbyte short int long
        static extern T Min(T a, T b); // T: sbyte byte short ushort int uint long ulong float double
        static extern T Max(T a, T b); // T: sbyte byte short ushort int uint long ulong float double
        static T Clamp(T x, T low, T high) { if (low > high) throw null; return x < low ? low : x > high ? high : x; } // T: sbyte byte short ushort int uint long ulong float double
        static int Sign(T x) { if (x != x) throw null; return x < 0 ? -1 : x > 0 ? 1 : 0; } // T: sbyte short int long float double
        static double Round(double x, MidpointRounding way) { if (way == MidpointRounding.ToEven) return Round(x); if (way == MidpointRounding.AwayFromZero) return RoundAway(x); return ThisRounding(); }
        static double CopySign(double x, double sign) => BitConverter.DoubleToInt64Bits(sign) < 0 ? -Abs(x) : Abs(x);
    }

    class MathF {
        const float PI = 3.14159265f, E = 2.71828183f, Tau = 6.283185307f;
        static extern float T(float x); // T: Sqrt Floor Ceiling Truncate Round RoundAway Abs
        static extern float T(float x); // T: Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Exp Log Log10 Cbrt
        static extern float T(float a, float b); // T: Pow Atan2 Log IEEERemainder Min Max
        static extern float FusedMultiplyAdd(float a, float b, float c);
        static int Sign(float x) => Math.Sign(x);
        static float Round(float x, MidpointRounding way) { if (way == MidpointRounding.ToEven) return Round(x); if (way == MidpointRounding.AwayFromZero) return RoundAway(x); return ThisRounding(); }
        static float CopySign(float x, float sign) => BitConverter.SingleToInt32Bits(sign) < 0 ? -Abs(x) : Abs(x);
    }

    class Convert {
        static int ToInt32(T x) { double r = Math.Round((double)x); if (!(r >= -2147483648.0 && r <= 2147483647.0)) throw null; return (int)r; } // T: sbyte byte short ushort int uint long ulong float double
        static float ToSingle(T x) => (float)x; // T: sbyte byte short ushort int uint long ulong float double
        static double ToDouble(T x) => x; // T: sbyte byte short ushort int uint long ulong float double
    }

    class BitConverter {
        static extern int SingleToInt32Bits(float x);
        static extern uint SingleToUInt32Bits(float x);
        static extern long DoubleToInt64Bits(double x);
        static extern ulong DoubleToUInt64Bits(double x);
        static extern float Int32BitsToSingle(int x);
        static extern float UInt32BitsToSingle(uint x);
        static extern double Int64BitsToDouble(long x);
        static extern double UInt64BitsToDouble(ulong x);
        static byte[] Split(ulong x, int n) { var b = new byte[n]; for (int i = 0; i < n; i++) b[i] = (byte)(x >> 8 * i); return b; }
        static ulong Join(byte[] b, int at, int n) { ulong x = 0; for (int i = 0; i < n; i++) x |= (ulong)b[at + i] << 8 * i; return x; }
        static byte[] GetBytes(T x) => Split((ulong)x, 2); // T: short ushort char
        static byte[] GetBytes(T x) => Split((ulong)x, 4); // T: int uint
        static byte[] GetBytes(T x) => Split((ulong)x, 8); // T: long ulong
        static byte[] GetBytes(float x) => Split(SingleToUInt32Bits(x), 4);
        static byte[] GetBytes(double x) => Split(DoubleToUInt64Bits(x), 8);
        static Int32 ToInt32(byte[] b, int at) => (Int32)Join(b, at, 4);
        static UInt32 ToUInt32(byte[] b, int at) => (UInt32)Join(b, at, 4);
        static Int64 ToInt64(byte[] b, int at) => (Int64)Join(b, at, 8);
        static UInt64 ToUInt64(byte[] b, int at) => (UInt64)Join(b, at, 8);
        static float ToSingle(byte[] b, int at) => UInt32BitsToSingle(ToUInt32(b, at));
        static double ToDouble(byte[] b, int at) => UInt64BitsToDouble(Join(b, at, 8));
    }

    class Single {
        const float MaxValue = 3.4028234663852886e38f, MinValue = -MaxValue, Epsilon = 1.401298464324817e-45f;
        const float PositiveInfinity = 1f / 0f, NegativeInfinity = -1f / 0f, NaN = 0f / 0f;
        static bool IsNaN(float x) => x != x;
        static bool IsFinite(float x) => Math.Abs(x) <= MaxValue;
        static bool IsInfinity(float x) => Math.Abs(x) > MaxValue;
    }

    class Double {
        const double MaxValue = 1.7976931348623157e308, MinValue = -MaxValue, Epsilon = 5e-324;
        const double PositiveInfinity = 1.0 / 0.0, NegativeInfinity = -1.0 / 0.0, NaN = 0.0 / 0.0;
        static bool IsNaN(double x) => x != x;
        static bool IsFinite(double x) => Math.Abs(x) <= MaxValue;
        static bool IsInfinity(double x) => Math.Abs(x) > MaxValue;
    }

    class T { } // T: Boolean Char
    class SByte { const sbyte MinValue = -128, MaxValue = 127; }
    class Byte { const byte MinValue = 0, MaxValue = 255; }
    class Int16 { const short MinValue = -32768, MaxValue = 32767; }
    class UInt16 { const ushort MinValue = 0, MaxValue = 65535; }
    class Int32 { const int MinValue = -2147483648, MaxValue = 2147483647; }
    class UInt32 { const uint MinValue = 0, MaxValue = 4294967295; }
    class Int64 { const long MinValue = -9223372036854775808, MaxValue = 9223372036854775807; }
    class UInt64 { const ulong MinValue = 0, MaxValue = 18446744073709551615; }
}

namespace System.Numerics {
    class BitOperations {
        static extern int PopCount(T x); // T: uint ulong
        static extern int LeadingZeroCount(T x); // T: uint ulong
        static T RotateLeft(T x, int n) => x << n | x >> -n; // T: uint ulong
        static T RotateRight(T x, int n) => x >> n | x << -n; // T: uint ulong
    }
}
