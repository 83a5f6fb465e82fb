; A tiny game module, written as the QVM compiler would write it. A ball rolls and slows down.
;
;   typedef struct { float origin[3]; float velocity[3]; int surface; int stops; } ball_t;

.module game
.define VELOCITY 12
.define SURFACE 24
.define STOPS 28

.words  air_drag 0.0025
.string greeting "example game ready\n"
.space  ball 32

; int vmMain(int command, int msec)
vmMain: ENTER 16
    LOCAL @args  LOAD4  CONST 0  NE @frame
    CONST greeting  ARG 8  CONST trap_Print  CALL  POP
    CONST 0  LEAVE
@frame:
    CONST ball  ARG 8
    LOCAL @args+4  LOAD4  CVIF  CONST 0.001  MULF  ARG 12
    CONST roll  CALL  POP
    CONST ball+STOPS  LOAD4  LEAVE
    PUSH  LEAVE

; float length(float *v)
length: ENTER 12
    LOCAL @args  LOAD4  LOAD4  LOCAL @args  LOAD4  LOAD4  MULF
    LOCAL @args  LOAD4  CONST 4  ADD  LOAD4  LOCAL @args  LOAD4  CONST 4  ADD  LOAD4  MULF  ADDF
    LOCAL @args  LOAD4  CONST 8  ADD  LOAD4  LOCAL @args  LOAD4  CONST 8  ADD  LOAD4  MULF  ADDF
    ARG 8  CONST trap_sqrt  CALL  LEAVE
    PUSH  LEAVE

; float grip(int surface): stone, grass, ice or sand
grip: ENTER 8
    .words @table @stone @grass @ice @sand
    LOCAL @args  LOAD4  CONST 0  LTI @other
    LOCAL @args  LOAD4  CONST 3  GTI @other
    LOCAL @args  LOAD4  CONST 2  LSH  CONST @table  ADD  LOAD4  JUMP
@stone: CONST 12.0  LEAVE
@grass: CONST 35.0  LEAVE
@ice:   CONST 0.7  LEAVE
@sand:  CONST 90.0  LEAVE
@other: CONST 0.0  LEAVE
    PUSH  LEAVE

; float slow_down(float speed, float friction, float dt)
slow_down: ENTER 12
    .define @speed @args
    .define @friction @args+4
    .define @dt @args+8
    .define @loss 8
    LOCAL @loss  LOCAL @friction  LOAD4  LOCAL @dt  LOAD4  MULF  STORE4
    ; Above 250, the air slows the ball too.
    LOCAL @speed  LOAD4  CONST 250.0  LEF @calm
    LOCAL @loss  LOCAL @loss  LOAD4
    CONST air_drag  LOAD4  LOCAL @speed  LOAD4  MULF  LOCAL @speed  LOAD4  MULF
    LOCAL @dt  LOAD4  MULF  ADDF  STORE4
@calm:
    LOCAL @loss  LOAD4  LOCAL @speed  LOAD4  LTF @moving
    CONST 0.0  LEAVE
@moving:
    LOCAL @speed  LOAD4  LOCAL @loss  LOAD4  SUBF  LEAVE
    PUSH  LEAVE

; void roll(ball_t *ball, float dt)
roll: ENTER 36
    .define @ball @args
    .define @dt @args+4
    .define @speed 20
    .define @friction 24
    .define @scale 28
    .define @i 32
    LOCAL @ball  LOAD4  CONST VELOCITY  ADD  ARG 8
    LOCAL @speed  CONST length  CALL  STORE4
    LOCAL @speed  LOAD4  CONST 0.5  GEF @rolling
    LOCAL @ball  LOAD4  CONST VELOCITY  ADD  ARG 8  CONST 0  ARG 12  CONST 12  ARG 16
    CONST trap_memset  CALL  POP
    LOCAL @ball  LOAD4  CONST STOPS  ADD
    LOCAL @ball  LOAD4  CONST STOPS  ADD  LOAD4  CONST 1  ADD  STORE4
    CONST @done  JUMP
@rolling:
    LOCAL @ball  LOAD4  CONST SURFACE  ADD  LOAD4  ARG 8
    LOCAL @friction  CONST grip  CALL  STORE4
    LOCAL @speed  LOAD4  ARG 8  LOCAL @friction  LOAD4  ARG 12  LOCAL @dt  LOAD4  ARG 16
    LOCAL @scale  CONST slow_down  CALL  STORE4
    LOCAL @scale  LOCAL @scale  LOAD4  LOCAL @speed  LOAD4  DIVF  STORE4
    LOCAL @i  CONST 0  STORE4
@axis:
    ; velocity[i] *= scale
    LOCAL @i  LOAD4  CONST 2  LSH  LOCAL @ball  LOAD4  CONST VELOCITY  ADD  ADD
    LOCAL @i  LOAD4  CONST 2  LSH  LOCAL @ball  LOAD4  CONST VELOCITY  ADD  ADD  LOAD4
    LOCAL @scale  LOAD4  MULF  STORE4
    ; origin[i] += velocity[i] * dt
    LOCAL @i  LOAD4  CONST 2  LSH  LOCAL @ball  LOAD4  ADD
    LOCAL @i  LOAD4  CONST 2  LSH  LOCAL @ball  LOAD4  ADD  LOAD4
    LOCAL @i  LOAD4  CONST 2  LSH  LOCAL @ball  LOAD4  CONST VELOCITY  ADD  ADD  LOAD4
    LOCAL @dt  LOAD4  MULF  ADDF  STORE4
    LOCAL @i  LOCAL @i  LOAD4  CONST 1  ADD  STORE4
    LOCAL @i  LOAD4  CONST 3  LTI @axis
@done:
    PUSH  LEAVE
