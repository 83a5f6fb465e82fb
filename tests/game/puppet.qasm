; A small game. A player slides the way that it looks, and a gate stops its timer.
; A client command makes the one trap call that the test has left in `request`.
.module game
.define ENTITY 520
.define CLIENT 468
.string gate_model "*2"
.string finished "ClientTimerStop: 0 000\n"
.space entities 8320           ; 16 of them
.space clients 1872
.space request 32              ; the call target, and seven arguments
.space answer 4
.space inits 4
.space frames 4
.space command 24
.space low 12
.space high 12
.space is_finished 4
.space scratch 4096

main: ENTER 48
    .define @first @args+4
    LOCAL @args LOAD4 CONST 0 EQ @init
    LOCAL @args LOAD4 CONST 6 EQ @request
    LOCAL @args LOAD4 CONST 7 EQ @think
    LOCAL @args LOAD4 CONST 8 NE @done
    CONST frames  CONST frames LOAD4 CONST 1 ADD  STORE4
@done:
    CONST 0 LEAVE
@init:
    CONST inits  CONST inits LOAD4 CONST 1 ADD  STORE4
    CONST entities ARG 8  CONST 16 ARG 12  CONST ENTITY ARG 16
    CONST clients ARG 20  CONST CLIENT ARG 24  CONST trap_LocateGameData CALL POP
    ; The gate is entity 15, at (200, 100, 0).
    CONST entities+7800 CONST 15 STORE4
    CONST entities+8288 CONST 200.0 STORE4
    CONST entities+8292 CONST 100.0 STORE4
    CONST entities+7800 ARG 8  CONST gate_model ARG 12  CONST trap_SetBrushModel CALL POP
    CONST 0 LEAVE
@request:
    CONST request+4 LOAD4 ARG 8  CONST request+8 LOAD4 ARG 12  CONST request+12 LOAD4 ARG 16
    CONST request+16 LOAD4 ARG 20  CONST request+20 LOAD4 ARG 24  CONST request+24 LOAD4 ARG 28
    CONST request+28 LOAD4 ARG 32
    CONST answer  CONST request LOAD4 CALL  STORE4
    CONST 0 LEAVE
@think:
    LOCAL @first LOAD4 ARG 8  CONST think CALL POP
    CONST 0 LEAVE
    PUSH LEAVE

think: ENTER 40
    .define @player 24
    .define @angle 28
    .define @speed 32
    .define @digits 36
    LOCAL @args LOAD4 ARG 8  CONST command ARG 12  CONST trap_GetUsercmd CALL POP
    LOCAL @player  LOCAL @args LOAD4 CONST CLIENT MULI CONST clients ADD  STORE4
    LOCAL @player LOAD4  CONST command LOAD4  STORE4
    LOCAL @angle  CONST command+8 LOAD4  LOCAL @player LOAD4 CONST 60 ADD LOAD4  ADD
        CVIF CONST 9.5873799e-5 MULF  STORE4
    LOCAL @speed  CONST command+21 LOAD1 SEX8 CVIF CONST 0.03125 MULF  STORE4
    LOCAL @player LOAD4 CONST 32 ADD
        LOCAL @angle LOAD4 ARG 8 CONST trap_cos CALL LOCAL @speed LOAD4 MULF STORE4
    LOCAL @player LOAD4 CONST 36 ADD
        LOCAL @angle LOAD4 ARG 8 CONST trap_sin CALL LOCAL @speed LOAD4 MULF STORE4
    LOCAL @player LOAD4 CONST 20 ADD  LOCAL @player LOAD4 CONST 20 ADD LOAD4
        LOCAL @player LOAD4 CONST 32 ADD LOAD4 ADDF STORE4
    LOCAL @player LOAD4 CONST 24 ADD  LOCAL @player LOAD4 CONST 24 ADD LOAD4
        LOCAL @player LOAD4 CONST 36 ADD LOAD4 ADDF STORE4
    ; The player's box is an upright line.
    CONST low  LOCAL @player LOAD4 CONST 20 ADD  BLOCK_COPY 12
    CONST high  CONST low  BLOCK_COPY 12
    CONST high+8 CONST 32.0 STORE4
    CONST low ARG 8  CONST high ARG 12  CONST entities+7800 ARG 16
    CONST trap_EntityContact CALL  CONST 0 EQ @done
    LOCAL @args LOAD4  CONST is_finished LOAD4  BOR  CONST 0 NE @done
    CONST is_finished CONST 1 STORE4
    ; The timer is the time since the game began, in three digits.
    LOCAL @digits  CONST command LOAD4 CONST 400 SUB  STORE4
    CONST finished+19  LOCAL @digits LOAD4 CONST 100 DIVI CONST 48 ADD  STORE1
    CONST finished+20  LOCAL @digits LOAD4 CONST 10 DIVI CONST 10 MODI CONST 48 ADD  STORE1
    CONST finished+21  LOCAL @digits LOAD4 CONST 10 MODI CONST 48 ADD  STORE1
    CONST finished ARG 8  CONST trap_Print CALL POP
@done:
    PUSH LEAVE
