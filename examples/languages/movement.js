// Urban Terror 4.3.4's acceleration and friction, exact to the bit.
//
// The game works in binary32, so each result is rounded with Math.fround. For +, -, *, / and the
// square root, rounding the binary64 result gives just what a binary32 operation would.
// !(a > b) differs from a <= b when a NaN is involved.
const f = Math.fround;

const SLICK = 2; // surfaceFlags
const SPECTATOR = 2; // moveType
const ON_LADDER = 12, KNOCKED_BACK = 64; // moveFlags
const SPECTATING = 2048; // playerFlags
const SLIDING = 1; // entityFlags

const dot = (a, b) => f(f(f(a.x * b.x) + f(a.y * b.y)) + f(a.z * b.z));

function accelerate(v, d, speed, coefficient, frameTime) {
  const gap = f(speed - dot(v, d));
  if (!(gap > 0)) return;
  let amount = f(f(coefficient * frameTime) * speed);
  if (!(amount <= gap)) amount = gap;
  for (const axis of ["x", "y", "z"]) v[axis] = f(v[axis] + f(amount * d[axis]));
}

function friction(v, frameTime, walking, waterLevel, surfaceFlags, moveType, moveFlags, playerFlags, entityFlags) {
  const level = { x: v.x, y: v.y, z: walking ? 0 : v.z };
  const speed = f(Math.sqrt(dot(level, level)));
  if (!(speed >= 1)) {
    v.x = v.y = 0;
    return;
  }
  let drop = 0;
  const slow = (control, strength) => { drop = f(drop + f(f(control * strength) * frameTime)); };
  if (waterLevel <= 1 && walking && !(surfaceFlags & SLICK) && !(moveFlags & KNOCKED_BACK)) {
    slow(speed >= 100 ? speed : 100, 4);
  }
  if (waterLevel) slow(speed, f(waterLevel));
  if (moveFlags & ON_LADDER) slow(speed, 3000);
  if (moveType === SPECTATOR || playerFlags & SPECTATING) slow(speed, 5);
  if (entityFlags & SLIDING) drop = f(f(frameTime * 1000) * f(0.15));
  let remaining = f(speed - drop);
  if (!(remaining >= 0)) remaining = 0;
  const share = f(remaining / speed);
  for (const axis of ["x", "y", "z"]) v[axis] = f(v[axis] * share);
}
