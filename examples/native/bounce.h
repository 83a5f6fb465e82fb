void bounce(const float v[3], const float normal[3], float out[3], float elasticity);
