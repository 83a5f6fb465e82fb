import { type Pair, Ease, Shaped, ease } from "./helper_module.js";
import type * as unused from "./missing";

interface Body { position: Pair; mass: number }
type Table<T> = {
  [key: string]: T;
};

abstract class Spring<T extends number = number> implements Shaped {
  declare note: string;
  protected static readonly REST: number = 0.5;
  private count?: number;
  constructor(protected readonly stiffness: T, public damping = 0.1) {}
  abstract pull(x: number): number;
  shape(this: Spring, x: number): number;
  shape(x: number): number { return this.pull(x - Spring.REST) - this.damping * x; }
}

class Linear extends Spring {
  constructor(k: number, private extra: number) { super(k) }
  override pull(x: number): number { return -this.stiffness * x + this.extra; }
}

const first = <T,>(items: readonly T[]):
  T => items[0]!;

export function step(body: Body, kick: Float32Array, is_on: boolean, seed: bigint): Pair {
  const gains: Table<number> = { low: <number>0.25 } satisfies Table<number>;
  const spring = new Linear(body.mass as
    number, gains["low"]);
  kick[1] = 1 + kick[0]! / 3;
  const way = is_on ? Ease.Smooth : Ease.Step;
  return [spring.shape(first<number>(body.position)), ease(kick[1], way) + Number(seed >> 40n)];
}
