// samebits-fixtures version 1. The original: {"probe": "drag", "seed": 0}
// Compare floats by to_bits(): == takes -0 for 0 and fails on NaN.

#[allow(dead_code)]
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub speed: f32,
    pub dt: f32,
    pub out_result: f32,
}

pub fn rows() -> impl Iterator<Item = Row> {
    WORDS.iter().map(|words| Row {
        speed: f32::from_bits(words.0),
        dt: f32::from_bits(words.1),
        out_result: f32::from_bits(words.2),
    })
}

#[rustfmt::skip]
static WORDS: [(u32,u32,u32,); 9] = [
    (0x440f50fe, 0x3d9c642e, 0x439b4dd4,),
    (0x4372cedc, 0x3d8557ef, 0x4313f434,),
    (0x42138133, 0x3e4b93a1, 0xc0e38c90,),
    (0x416dff7a, 0x3e1ffce1, 0x3f6e4510,),
    (0x4436fc5e, 0x3dc6e00d, 0x4398bdbb,),
    (0x444d5eb9, 0x3dad1bcd, 0x43ca6e79,),
    (0x44087e38, 0x3e33b7ca, 0xc1e7a4e0,),
    (0x44242300, 0x3c8e3ccc, 0x4413098d,),
    (0x00000000, 0x3e11158c, 0x00000000,),
];
