// Urban Terror 4.3.4's acceleration, exact to the bit.
// !(a > b) differs from a <= b when a NaN is involved.

public struct Vector {
    public float x, y, z;

    public float Dot(Vector other) => x * other.x + y * other.y + z * other.z;
    public static Vector operator +(Vector a, Vector b) => new Vector { x = a.x + b.x, y = a.y + b.y, z = a.z + b.z };
    public static Vector operator *(float k, Vector a) => new Vector { x = k * a.x, y = k * a.y, z = k * a.z };
}

public static class Movement {
    public static void Accelerate(ref Vector v, Vector d, float speed, float coefficient, float frameTime) {
        float gap = speed - v.Dot(d);
        if (!(gap > 0)) return;
        float amount = coefficient * frameTime * speed;
        if (!(amount <= gap)) amount = gap;
        v += amount * d;
    }
}
