// A command port: one JSON object a line in, and one answer a line out.
import { createInterface } from "node:readline";

const f32 = Math.fround;

function drag(speed, dt) {
  const drop = f32(f32(speed * 6) * dt);
  return f32(speed - drop);
}

// JSON.stringify would turn -0 into 0, and NaN and the infinities into null.
const spell = (value) => JSON.stringify(Object.is(value, -0) ? "-0" : String(value));

for await (const line of createInterface({ input: process.stdin })) {
  const { speed, dt } = JSON.parse(line);
  console.log(spell(drag(Number(speed), Number(dt))));
}
