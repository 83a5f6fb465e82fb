// Stands in for a game. Build it as a game would be built, and use only the binary.
void bounce(const float v[3], const float normal[3], float out[3], float elasticity) {
    float into = v[2] * normal[2] + v[1] * normal[1] + v[0] * normal[0];
    if (into >= 0) into = 0;
    for (int i = 0; i < 3; i++) out[i] = v[i] - normal[i] * (into * (1.01f + elasticity));
}
