// A function that nothing calls, and that is longer than the distance from address 0 to the real code.

#define STEP(n) cells[0] = cells[1] * (n) + cells[2];
#define STEPS_4(n) STEP(n) STEP(n + 1) STEP(n + 2) STEP(n + 3)
#define STEPS_16(n) STEPS_4(n) STEPS_4(n + 4) STEPS_4(n + 8) STEPS_4(n + 12)
#define STEPS_64(n) STEPS_16(n) STEPS_16(n + 16) STEPS_16(n + 32) STEPS_16(n + 48)
#define STEPS_256(n) STEPS_64(n) STEPS_64(n + 64) STEPS_64(n + 128) STEPS_64(n + 192)

void NAME(volatile double *cells) { STEPS_256(1) STEPS_256(300) }

// In one section with the first, gold leaves it at its offset there.
void SECOND_NAME(volatile double *cells) { STEPS_64(1) }
