//! Urban Terror 4.3.4's acceleration and friction, exact to the bit.
//!
//! The order of the operations is the specification. So is `!(a > b)`, which differs from `a <= b`
//! when a NaN is involved.

const SLICK: i32 = 2; // surface_flags
const SPECTATOR: i32 = 2; // move_type
const ON_LADDER: i32 = 12; // move_flags
const KNOCKED_BACK: i32 = 64;
const SPECTATING: i32 = 2048; // player_flags
const SLIDING: i32 = 1; // entity_flags

#[derive(Clone, Copy)]
pub struct Vector {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

impl Vector {
    fn dot(&self, other: &Vector) -> f32 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }
}

impl std::ops::MulAssign<f32> for Vector {
    fn mul_assign(&mut self, share: f32) {
        *self = Vector { x: self.x * share, y: self.y * share, z: self.z * share };
    }
}

pub fn accelerate(v: &mut Vector, d: &Vector, speed: f32, coefficient: f32, frame_time: f32) {
    let gap = speed - v.dot(d);
    if !(gap > 0.0) {
        return;
    }
    let wanted = coefficient * frame_time * speed;
    let amount = if wanted <= gap { wanted } else { gap };
    v.x += amount * d.x;
    v.y += amount * d.y;
    v.z += amount * d.z;
}

pub fn friction(
    v: &mut Vector,
    frame_time: f32,
    walking: i32,
    water_level: i32,
    surface_flags: i32,
    move_type: i32,
    move_flags: i32,
    player_flags: i32,
    entity_flags: i32,
) {
    let level = if walking != 0 { Vector { z: 0.0, ..*v } } else { *v };
    let speed = level.dot(&level).sqrt();
    if !(speed >= 1.0) {
        (v.x, v.y) = (0.0, 0.0);
        return;
    }
    let mut drop = 0.0;
    let has_grip = surface_flags & SLICK == 0 && move_flags & KNOCKED_BACK == 0;
    if water_level <= 1 && walking != 0 && has_grip {
        drop += if speed >= 100.0 { speed } else { 100.0 } * 4.0 * frame_time;
    }
    if water_level != 0 {
        drop += speed * water_level as f32 * frame_time;
    }
    if move_flags & ON_LADDER != 0 {
        drop += speed * 3000.0 * frame_time;
    }
    if move_type == SPECTATOR || player_flags & SPECTATING != 0 {
        drop += speed * 5.0 * frame_time;
    }
    if entity_flags & SLIDING != 0 {
        drop = frame_time * 1000.0 * 0.15;
    }
    let remaining = speed - drop;
    *v *= if remaining >= 0.0 { remaining } else { 0.0 } / speed;
}
