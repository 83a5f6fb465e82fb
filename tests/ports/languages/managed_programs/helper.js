exports.STEPS = [0.25, 0.1];
exports.mix = (a, b, t) => a + (b - a) * t;
