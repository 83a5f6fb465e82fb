// Urban Terror 4.3.4's acceleration, exact to the bit. movement.js says why each step is rounded.
interface Vector { x: number; y: number; z: number }

const f = Math.fround;
const dot = (a: Vector, b: Vector): number => f(f(f(a.x * b.x) + f(a.y * b.y)) + f(a.z * b.z));

export function accelerate(v: Vector, d: Vector, speed: number, coefficient: number, frameTime: number): void {
  const gap = f(speed - dot(v, d));
  if (!(gap > 0)) return;
  let amount = f(f(coefficient * frameTime) * speed);
  if (!(amount <= gap)) amount = gap;
  for (const axis of ["x", "y", "z"] as const) v[axis] = f(v[axis] + f(amount * d[axis]));
}
