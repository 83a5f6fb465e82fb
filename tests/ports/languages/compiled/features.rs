#![forbid(unsafe_code)]
use std::ops::{Add, Mul};

#[derive(Clone, Copy)]
struct V { x: f32, y: f32, z: f32 }
impl Add for V { type Output = V; fn add(self, o: V) -> V { V { x: self.x + o.x, y: self.y + o.y, z: self.z + o.z } } }
impl Mul<f32> for V { type Output = V; fn mul(self, s: f32) -> V { V { x: self.x * s, y: self.y * s, z: self.z * s } } }

struct Body { flag: bool, position: V, age: u16, gains: [f64; 2] }
impl Body {
    fn step(&mut self, push: &V, dt: f32) -> bool {
        self.position = self.position + *push * dt;
        self.age = self.age.saturating_add(65000);
        self.gains.swap(0, 1);
        !self.flag
    }
}

mod inner {
    fn lerp<T: std::ops::Add<Output = T> + std::ops::Mul<f32, Output = T>>(a: T, b: T, t: f32) -> T { a * (1.0 - t) + b * t }
}

static GAINS: [f32; 4] = [0.5, 1.25, -3.0, 1e-3];

fn iterators(a: &[f32], b: [f32; 3], n: u8) -> (f32, [f32; 3], i64) {
    let dot: f32 = a.iter().zip(&b).map(|(x, y)| x * y).sum();
    let mut total = 0i64;
    for (i, k) in (0..=(n % 7) as i64).rev().step_by(2).enumerate() { total += k * i as i64; }
    let best = b.iter().copied().filter(|x| *x > 0.0).fold(1.0, f32::max);
    let first = match a.first() { Some(x) if *x < 0.0 => -x, _ => GAINS[n as usize % 4] };
    (dot + best + first, b.map(|x| x.clamp(-9.0, 9.0)), total)
}

fn library(x: f32, y: f64, n: i32, seed: u64) -> (f32, f64, i32, u64) {
    if n == 123456 { println!("{x}"); }
    let wide = seed as u128 * 0x9e37_79b9_7f4a_7c15;
    (
        x.powi(3) + 1.5f32.powi(n % 5) + vec![x, 1.0][0] + x.abs().sqrt() + x.to_radians().tan() + x.rem_euclid(3.0) + x.round() + x.signum() + x.fract() + x.recip(),
        y.mul_add(y, 1.0).ln() + y.hypot(2.0) + (y as u8) as f64 + y.is_finite() as u8 as f64 + f64::from_bits(y.to_bits() ^ 1),
        (n as i128 * -987654321987 >> 40) as i32 + n.div_euclid(7) + n.abs() + n.pow(2) + n.signum() + n.max(3) + n.checked_mul(1 << 22).unwrap_or(5) / 9 + n.leading_zeros() as i32,
        (wide >> 64) as u64 ^ (wide as u64).rotate_left(n as u32) ^ u64::from(u32::from_be_bytes((n as u32).to_le_bytes())),
    )
}

fn main() { println!("hello"); }
