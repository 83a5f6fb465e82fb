export type Pair = [x: number, y: number];
export interface Shaped { shape(x: number): number }
export const enum Ease { Linear = 1 << 1, Smooth, Step = Smooth * 2 }

export function ease(t: number, way: Ease): number {
  switch (way) {
    case Ease.Smooth: return t * t * (3 - 2 * t);
    default: return way;
  }
}
