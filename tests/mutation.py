"""Seeded damage to a valid file, for the claim that a parser gives a result or a clear error."""

import random


def mutations(content, count, seed=0):
    generator = random.Random(seed)
    for _ in range(count):
        damaged = bytearray(content)
        for _ in range(generator.randint(1, 4)):
            at = generator.randrange(len(damaged) + 1)
            span = slice(at, at + generator.choice([0, 1, 1, 3, 20, len(damaged)]))
            origin = generator.randrange(len(content))
            damaged[span] = generator.choice(
                [
                    b"",
                    generator.randbytes(1),
                    bytes([generator.choice(b',;:."\n\t{}[]-e90x ')]),
                    content[origin : origin + 12],
                ]
            )
        yield bytes(damaged)
