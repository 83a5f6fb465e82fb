// rustc -O --crate-type cdylib drag.rs -o drag_rs.so

#[no_mangle]
pub extern "C" fn drag(speed: f32, dt: f32) -> f32 {
    let drop = speed * 6.0 * dt;
    speed - drop
}
