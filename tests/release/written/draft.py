from samebits.qvm import At, QvmProbe, Returned

probe = QvmProbe(
    "length",
    entry=28,
    sha256="9833766d54b6b202989e6c88bda8ce2b5ff8766cf5d62ffc24a8238cb72d6f84",
    module="game",
    arguments=[76],
    inputs={
        "arg0_0": At(76, "f32", low=-1000, high=1000),
        "arg0_4": At(80, "f32", low=-1000, high=1000),
        "arg0_8": At(84, "f32", low=-1000, high=1000),
    },
    outputs={
        "result": Returned("f32"),
    },
)
