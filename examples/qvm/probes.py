"""Probes of example.qasm."""

from samebits.qvm import Argument, At, QvmProbe, Returned

slow_down = QvmProbe(
    "slow_down",
    entry="slow_down",
    inputs={
        "speed": Argument(0, low=0, high=1000),
        "friction": Argument(1, low=0, high=100),
        "dt": Argument(2, low=0, high=0.2),
    },
    outputs={"speed": Returned("f32")},
)

VELOCITY = {
    name: At(f"ball+{12 + 4 * axis}", low=-400, high=400)
    for axis, name in enumerate(["vx", "vy", "vz"])
}

roll = QvmProbe(
    "roll",
    entry="roll",
    arguments=["ball"],
    inputs={
        **VELOCITY,
        "surface": At("ball+24", "i32", low=-1, high=5),
        "dt": Argument(1, low=0, high=0.2),
    },
    outputs=VELOCITY,
)
