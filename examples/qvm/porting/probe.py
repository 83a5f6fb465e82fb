"""Function 138 of the example's binary, as a function of named inputs and outputs."""

from pathlib import Path

from samebits.qvm import Argument, At, QvmProbe

VELOCITY = {
    name: At(f"ball.velocity[{axis}]", low=-400, high=400)
    for axis, name in enumerate(["vx", "vy", "vz"])
}

roll = QvmProbe(
    "roll",
    entry=138,
    names=[Path(__file__).with_name("names.toml")],
    arguments=["ball"],
    inputs={
        **VELOCITY,
        "surface": At("ball.surface", "i32", low=-1, high=5),
        "dt": Argument(1, low=0, high=0.2),
    },
    outputs=VELOCITY,
)
