; Two workloads, written as lcc compiles C: every variable is in memory. Each takes a count of
; rounds and returns a checksum.

; A sieve, then a hash that walks a table.
.space sieve 8192
.space table 4096
compute: ENTER 32
    .define @round 8
    .define @i 12
    .define @j 16
    .define @hash 20
    .define @slot 24
    LOCAL @hash CONST 2166136261 STORE4
    LOCAL @round CONST 0 STORE4
@again:
    LOCAL @i CONST 0 STORE4
@clear:
    LOCAL @i LOAD4 CONST sieve ADD CONST 1 STORE1
    LOCAL @i LOCAL @i LOAD4 CONST 1 ADD STORE4
    LOCAL @i LOAD4 CONST 8192 LTI @clear
    LOCAL @i CONST 2 STORE4
@candidate:
    LOCAL @i LOAD4 CONST sieve ADD LOAD1 CONST 0 EQ @mix
    LOCAL @j LOCAL @i LOAD4 CONST 1 LSH STORE4
    CONST @test JUMP
@strike:
    LOCAL @j LOAD4 CONST sieve ADD CONST 0 STORE1
    LOCAL @j LOCAL @j LOAD4 LOCAL @i LOAD4 ADD STORE4
@test:
    LOCAL @j LOAD4 CONST 8192 LTI @strike
@mix:
    LOCAL @slot LOCAL @i LOAD4 CONST 37 MULI LOCAL @round LOAD4 ADD CONST 1023 BAND
        CONST 2 LSH CONST table ADD STORE4
    LOCAL @hash LOCAL @hash LOAD4 LOCAL @slot LOAD4 LOAD4 BXOR CONST 16777619 MULU
        LOCAL @i LOAD4 CONST sieve ADD LOAD1 ADD STORE4
    LOCAL @slot LOAD4 LOCAL @hash LOAD4 CONST 7 RSHU LOCAL @i LOAD4 ADD STORE4
    LOCAL @i LOCAL @i LOAD4 CONST 1 ADD STORE4
    LOCAL @i LOAD4 CONST 8192 LTI @candidate
    LOCAL @round LOCAL @round LOAD4 CONST 1 ADD STORE4
    LOCAL @round LOAD4 LOCAL @args LOAD4 LTI @again
    LOCAL @hash LOAD4 LEAVE
    PUSH LEAVE

; A player who turns while running on a slope: normalise, friction, accelerate, clip, move.
.words origin 0.0 0.0 0.0
.words velocity 0.0 0.0 0.0
.words heading 1.0 0.0 0.0
.words slope 0.28 0.0 0.96
.words frame_time 0.008
movement: ENTER 48
    .define @round 24
    .define @wish 28
    .define @x 40
    LOCAL @round CONST 0 STORE4
@again:
    LOCAL @x CONST heading LOAD4 STORE4
    CONST heading LOCAL @x LOAD4 CONST heading+4 LOAD4 CONST 0.01 MULF SUBF STORE4
    CONST heading+4 CONST heading+4 LOAD4 CONST heading LOAD4 CONST 0.01 MULF ADDF STORE4
    LOCAL @wish CONST heading BLOCK_COPY 12
    LOCAL @wish ARG 8 CONST normalise CALL POP
    CONST velocity ARG 8 CONST friction CALL POP
    LOCAL @wish ARG 8 CONST 320.0 ARG 12 CONST 10.0 ARG 16 CONST accelerate CALL POP
    CONST velocity ARG 8 CONST slope ARG 12 CONST velocity ARG 16 CONST clip CALL POP
    CONST origin CONST origin LOAD4 CONST velocity LOAD4 CONST frame_time LOAD4 MULF ADDF STORE4
    CONST origin+4 CONST origin+4 LOAD4 CONST velocity+4 LOAD4 CONST frame_time LOAD4 MULF ADDF STORE4
    CONST origin+8 CONST origin+8 LOAD4 CONST velocity+8 LOAD4 CONST frame_time LOAD4 MULF ADDF STORE4
    LOCAL @round LOCAL @round LOAD4 CONST 1 ADD STORE4
    LOCAL @round LOAD4 LOCAL @args LOAD4 LTI @again
    CONST origin LOAD4 CONST origin+4 LOAD4 BXOR CONST origin+8 LOAD4 BXOR LEAVE
    PUSH LEAVE

dot: ENTER 8
    LOCAL @args LOAD4 LOAD4 LOCAL @args+4 LOAD4 LOAD4 MULF
    LOCAL @args LOAD4 CONST 4 ADD LOAD4 LOCAL @args+4 LOAD4 CONST 4 ADD LOAD4 MULF ADDF
    LOCAL @args LOAD4 CONST 8 ADD LOAD4 LOCAL @args+4 LOAD4 CONST 8 ADD LOAD4 MULF ADDF LEAVE
    PUSH LEAVE

length: ENTER 20
    LOCAL @args LOAD4 ARG 8 LOCAL @args LOAD4 ARG 12 LOCAL 16 CONST dot CALL STORE4
    LOCAL 16 LOAD4 ARG 8 CONST trap_sqrt CALL LEAVE
    PUSH LEAVE

scale: ENTER 8
    LOCAL @args LOAD4 LOCAL @args LOAD4 LOAD4 LOCAL @args+4 LOAD4 MULF STORE4
    LOCAL @args LOAD4 CONST 4 ADD LOCAL @args LOAD4 CONST 4 ADD LOAD4 LOCAL @args+4 LOAD4 MULF STORE4
    LOCAL @args LOAD4 CONST 8 ADD LOCAL @args LOAD4 CONST 8 ADD LOAD4 LOCAL @args+4 LOAD4 MULF STORE4
    PUSH LEAVE

normalise: ENTER 20
    LOCAL @args LOAD4 ARG 8 LOCAL 16 CONST length CALL STORE4
    LOCAL 16 LOAD4 CONST 0.0 EQF @done
    LOCAL @args LOAD4 ARG 8 CONST 1.0 LOCAL 16 LOAD4 DIVF ARG 12 CONST scale CALL POP
@done:
    LOCAL 16 LOAD4 LEAVE
    PUSH LEAVE

friction: ENTER 28
    .define @speed 16
    .define @left 20
    LOCAL @args LOAD4 ARG 8 LOCAL @speed CONST length CALL STORE4
    LOCAL @speed LOAD4 CONST 1.0 LTF @done
    LOCAL @left LOCAL @speed LOAD4 STORE4
    LOCAL @left LOAD4 CONST 100.0 GEF @fast
    LOCAL @left CONST 100.0 STORE4
@fast:
    LOCAL @left LOCAL @speed LOAD4 LOCAL @left LOAD4 CONST 6.0 MULF CONST frame_time LOAD4 MULF SUBF STORE4
    LOCAL @left LOAD4 CONST 0.0 GEF @moving
    LOCAL @left CONST 0.0 STORE4
@moving:
    LOCAL @args LOAD4 ARG 8 LOCAL @left LOAD4 LOCAL @speed LOAD4 DIVF ARG 12 CONST scale CALL POP
@done:
    PUSH LEAVE

accelerate: ENTER 32
    .define @gap 16
    .define @amount 20
    .define @i 24
    .define @place 28
    CONST velocity ARG 8 LOCAL @args LOAD4 ARG 12 LOCAL @gap CONST dot CALL STORE4
    LOCAL @gap LOCAL @args+4 LOAD4 LOCAL @gap LOAD4 SUBF STORE4
    LOCAL @gap LOAD4 CONST 0.0 LEF @done
    LOCAL @amount LOCAL @args+8 LOAD4 CONST frame_time LOAD4 MULF LOCAL @args+4 LOAD4 MULF STORE4
    LOCAL @amount LOAD4 LOCAL @gap LOAD4 LEF @capped
    LOCAL @amount LOCAL @gap LOAD4 STORE4
@capped:
    LOCAL @i CONST 0 STORE4
@axis:
    LOCAL @place LOCAL @i LOAD4 CONST 2 LSH CONST velocity ADD STORE4
    LOCAL @place LOAD4 LOCAL @place LOAD4 LOAD4
        LOCAL @amount LOAD4 LOCAL @i LOAD4 CONST 2 LSH LOCAL @args LOAD4 ADD LOAD4 MULF ADDF STORE4
    LOCAL @i LOCAL @i LOAD4 CONST 1 ADD STORE4
    LOCAL @i LOAD4 CONST 3 LTI @axis
@done:
    PUSH LEAVE

clip: ENTER 28
    .define @into 16
    .define @i 20
    .define @offset 24
    LOCAL @args LOAD4 ARG 8 LOCAL @args+4 LOAD4 ARG 12 LOCAL @into CONST dot CALL STORE4
    LOCAL @into LOCAL @into LOAD4 CONST 1.001 MULF STORE4
    LOCAL @i CONST 0 STORE4
@axis:
    LOCAL @offset LOCAL @i LOAD4 CONST 2 LSH STORE4
    LOCAL @offset LOAD4 LOCAL @args+8 LOAD4 ADD
        LOCAL @offset LOAD4 LOCAL @args LOAD4 ADD LOAD4
        LOCAL @offset LOAD4 LOCAL @args+4 LOAD4 ADD LOAD4 LOCAL @into LOAD4 MULF SUBF STORE4
    LOCAL @i LOCAL @i LOAD4 CONST 1 ADD STORE4
    LOCAL @i LOAD4 CONST 3 LTI @axis
    PUSH LEAVE
