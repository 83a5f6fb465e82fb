// Each function uses one family of features. The tests compare its model with Node.js.
const { mix, STEPS } = require("./helper.js");
const floats = new Float32Array(2), words = new Uint32Array(floats.buffer);
const wide = new Float64Array(floats.buffer), bytes = new Int8Array(floats.buffer, 1, 3);
const view = new DataView(new ArrayBuffer(12));
const SINES = new Float32Array(256);
for (let i = 0; i < SINES.length; i++) SINES[i] = Math.sin(i * Math.PI * 2 / 256);
const RAMP = new Int16Array(512), WAVE = Array(512), SUMS = new Float64Array(512);
for (let i = 1; i <= 400; i++) { const t = i / 7; RAMP[i] = t * 999 % 70000; WAVE[i] = Math.cos(t); }
for (let i = 1; i < SUMS.length; i++) SUMS[i] = SUMS[i - 1 & 511] + 0.1;
const GRADIENTS = [[1, 1], [-1, 1], [1, -1], [-0.5, -1]].map(([x, y]) => ({ x, y }));
const Mode = Object.freeze({ Soft: "soft", Hard: "hard" });
let state = 0;
if (typeof window !== "undefined") window.mix = mix;

function library(a, b) {
  return [
    Math.round(a), Math.sign(a), Math.min(a, b), Math.max(a, b), Math.max(0, a), Math.min(a, 0, 1),
    Math.trunc(a), Math.ceil(a), Math.abs(a | 0), Math.clz32(a), Math.imul(a, b), Math.fround(a),
    a % b, (a | 0) % 7, (a >>> 0) % 7, -(a | 0), (a | 0) * 0, Math.max(a | 0, b >>> 0) | 0,
    Math.sin(a), Math.atan2(a, b), Math.hypot(a, b, 1), a ** b, Math.sqrt(a), Math.log(a),
    Number.isInteger(a), isNaN(a), Number.isFinite(b), a || b, a && b, !a + (a > b), ~a, a << b,
  ];
}

function views(a, b) {
  floats[0] = a + 1 === a + 1 ? a : 0;
  words[1] = b & 0x7fefffff;
  view.setFloat64(2, floats[0]);
  view.setInt16(4, b, true);
  const copy = Int16Array.from(new Int32Array([a, b, 3]));
  copy[b & 1] += 40000;
  const before = [words[0], wide[0], bytes[0], bytes[2], view.getUint32(3), view.getInt8(9)];
  bytes[1] = a;
  return [...before, floats[0], ...copy, SINES[a * 10.5 & 255], RAMP[b & 511], WAVE[b & 255 | 1], SUMS[b & 511]];
}

function bigints(a, b) {
  let s = BigInt.asUintN(64, BigInt(a | 0) * 0x9e3779b97f4a7c15n);
  for (let i = 0; i < (b & 3); i++) s = (s * 6364136223846793005n + 1n) & ((1n << 64n) - 1n);
  const x = BigInt.asIntN(48, s ^ (s >> 31n));
  return [s, x / 7n, x % 10n, -x, Number(s >> 11n) / 2 ** 53, Number(x), s > 5, (s * s) % 2n ** 32n];
}

class Vec {
  static ZERO = new Vec(0, 0);
  scale = 1;
  constructor(x, y) { this.x = x; this.y = y; }
  plus({ x, y }) { return new Vec(this.x + x, this.y + y); }
  size() { return Math.sqrt(this.x * this.x + this.y * this.y) * this.scale; }
  unit() { const size = this.size(); return size > 0 ? new Vec(this.x / size, this.y / size) : Vec.ZERO; }
}
class Heavy extends Vec {
  scale = 2;
  constructor(x) { super(x, 1); }
  size() { return super.size() + 1; }
}
function Old(k) { this.k = k; }
Old.prototype.times = function (x) { return this.k * x; };

function objects(a, b) {
  const p = new Vec(a, b), q = a > b ? new Heavy(b) : p;
  q.x += 1;
  let sum = Vec.ZERO;
  for (let i = 0; i < (a & 7); i++) sum = sum.plus(GRADIENTS[i + b & 3]);
  const options = { mode: a > 0 ? Mode.Soft : Mode.Hard, ...{ gain: 2 } };
  const { gain, bias = 0.25 } = options;
  return {
    x: p.x, size: q.size(), unit: p.unit().y, same: p === q, sum: [sum.x, sum.y],
    mode: options.mode === Mode.Hard ? gain : bias, old: new Old(a).times(b),
  };
}

const next = () => (state = Math.imul(state, 1664525) + 1013904223 | 0) >>> 8;

function flow(a, b) {
  state = a | 0;
  var n = b & 15, total = 0, found;
  outer: for (let i = 0; i < 5; i++) {
    let j = 0;
    while (j++ < n) {
      if (next() % 5 === 0) continue outer;
      if (next() % 17 === 0) { found = i; break outer; }
      total += j;
    }
  }
  do { [n, total] = [total & 7, n]; } while (next() & 1);
  switch (n) {
    case 0: total += 1;
    case 1: total *= 3; break;
    default: total -= 0.5;
    case 5: total = -total;
  }
  for (;;) if (next() % 3 === 0) break;
  if (total === 7) throw new RangeError(`no ${total}`);
  const later = [];
  for (let i = 0; i < 3; i++) later.push(() => i * a);
  const deck = [0, 1, 2, 3];
  for (let i = 3; i > 0; i--) { const j = next() % (i + 1); [deck[i], deck[j]] = [deck[j], deck[i]]; }
  for (const step of STEPS) total = mix(total, a, step);
  return [total, found ?? -1, later.reduce((s, f) => s + f(), 0), ...deck, power(a, 5)];
}

const power = (x, n) => n === 0 ? 1 : x * power(x, n - 1);

function changes(body, dt) {
  for (let i = 0; i < 3; i++) body.position[i] += body.speed * dt;
}
