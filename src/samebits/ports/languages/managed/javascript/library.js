// The parts of JavaScript's library that samebits models, written in the subset that it models.
// A name that starts with $ is a function of library.py. The same rules hold for any other object
// whose real self has more properties than it has here: asking for one of those is refused.

const Math = $builtin("Math", {
  ...$math,
  PI: 3.141592653589793, E: 2.718281828459045, SQRT2: 1.4142135623730951,
  SQRT1_2: 0.7071067811865476, LN2: 0.6931471805599453, LN10: 2.302585092994046,
  LOG2E: 1.4426950408889634, LOG10E: 0.4342944819032518,
  // Halves go up. floor(x + 0.5) would be wrong for 0.49999999999999994, and for -0.2, which is -0.
  round(x) { const up = $math.ceil(x); return up - 0.5 > x ? up - 1 : up; },
  sign: x => x > 0 ? 1 : x < 0 ? -1 : +x,
});

const isNaN = x => +x !== +x;
const isFinite = x => +x - x === 0;

const Number = $builtin("Number", {
  EPSILON: 2.220446049250313e-16, MAX_VALUE: 1.7976931348623157e308, MIN_VALUE: 5e-324,
  MAX_SAFE_INTEGER: 9007199254740991, MIN_SAFE_INTEGER: -9007199254740991,
  POSITIVE_INFINITY: Infinity, NEGATIVE_INFINITY: -Infinity, NaN,
  isNaN: x => typeof x === "number" && x !== x,
  isFinite: x => typeof x === "number" && x - x === 0,
  isInteger: x => typeof x === "number" && x - $math.trunc(x) === 0,
  isSafeInteger: x => Number.isInteger(x) && $math.abs(x) <= 9007199254740991,
}, $toNumber);

const BigInt = $builtin("BigInt", { asIntN: $asIntN, asUintN: $asUintN }, $toBigInt);
const Object = $builtin("Object", { freeze: $freeze });
const console = $builtin("console", { log: $print, error: $print, warn: $print, info: $print });

const Array = $builtin("Array", {
  isArray: $isArray,
  of: (...items) => items,
  from(items, change) {
    const made = [];
    for (let i = 0, n = $count(items.length); i < ($isArray(items) ? items.length : n); i++) {
      made[i] = change === undefined ? items[i] : change(items[i], i);
    }
    return made;
  },
}, $newArray);

const $from = (end, length, otherwise) =>
  end === undefined ? otherwise : $count(end < 0 ? $math.max(length + end, 0) : $math.min(end, length));

// `$element` is refused at a hole, which the real methods skip.
const $shared = {
  at(i) { return this[i < 0 ? this.length + i : i]; },
  fill(value, start, end) {
    const n = this.length;
    for (let i = $from(start, n, 0), last = $from(end, n, n); i < last; i++) this[i] = value;
    return this;
  },
  slice(start, end) {
    const n = this.length, first = $from(start, n, 0);
    const count = $math.max($from(end, n, n) - first, 0), made = $like(this, count);
    for (let i = 0; i < count; i++) made[i] = $element(this, first + i);
    return made;
  },
  forEach(visit, ...more) {
    $none(more);
    for (let i = 0, n = this.length; i < n; i++) visit($element(this, i), i, this);
  },
  map(change, ...more) {
    $none(more);
    const n = this.length, made = $like(this, n);
    for (let i = 0; i < n; i++) made[i] = change($element(this, i), i, this);
    return made;
  },
  reduce(step, ...start) {
    let i = start.length ? 0 : 1, total = start.length ? start[0] : $element(this, 0);
    for (const n = this.length; i < n; i++) total = step(total, $element(this, i), i, this);
    return total;
  },
  reduceRight(step, ...start) {
    let i = this.length - 1;
    let total = start.length ? start[0] : $element(this, i--);
    for (; i >= 0; i--) total = step(total, $element(this, i), i, this);
    return total;
  },
  some(test, ...more) {
    $none(more);
    for (let i = 0, n = this.length; i < n; i++) if (test($element(this, i), i, this)) return true;
    return false;
  },
  every(test, ...more) {
    $none(more);
    for (let i = 0, n = this.length; i < n; i++) if (!test($element(this, i), i, this)) return false;
    return true;
  },
};

$methods("Array", {
  ...$shared,
  push(...items) { for (const item of items) this[this.length] = item; return this.length; },
  concat(...others) {
    const made = this.slice();
    for (const other of others) $isArray(other) ? made.push(...other.slice()) : made.push(other);
    return made;
  },
});

$methods("TypedArray", {
  ...$shared,
  set(items, start = 0) {
    const copy = [...items];
    if ($count(start) + copy.length > this.length) throw new RangeError();
    for (let i = 0; i < copy.length; i++) this[start + i] = copy[i];
  },
});
