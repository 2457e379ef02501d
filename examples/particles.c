// A star cluster in a dark halo, advanced by a leapfrog integrator. It has three performance faults, which
// docs/tutorial.md finds and fixes.
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { STARS = 5000, STEPS = 10, SHELLS = 8 };
static const double TIME_STEP = 0.01, SOFTENING = 1e-3, STAR_MASS = 1.0 / STARS;

static double position[STARS][3], velocity[STARS][3], acceleration[STARS][3];
static long orbits_in_shell[SHELLS];

static double dot(const double a[3], const double b[3]) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

static void scatter_stars(void) {
    for (int i = 0; i < STARS; i++)
        for (int axis = 0; axis < 3; axis++) {
            position[i][axis] = 2 * drand48() - 1;
            velocity[i][axis] = 0.6 * drand48() - 0.3;
        }
}

// The halo's mass within a radius: the integral of a cored density profile.
static double halo_mass(double radius) {
    const int slices = 4000;
    double mass = 0, width = radius / slices;
    for (int slice = 0; slice < slices; slice++) {
        double r = (slice + 0.5) * width, core = 1 + r * r;
        mass += 4 * M_PI * r * r * width * 0.1 / (core * sqrt(core));
    }
    return mass;
}

static void pull_of_halo(void) {
    for (int i = 0; i < STARS; i++) {
        double radius = sqrt(dot(position[i], position[i]));
        double pull = halo_mass(radius) / (radius * radius * radius);
        for (int axis = 0; axis < 3; axis++) acceleration[i][axis] = -pull * position[i][axis];
    }
}

// Visits each pair once, and applies the force to both stars.
static void pull_of_stars(void) {
#pragma omp parallel for reduction(+ : acceleration)
    for (int i = 0; i < STARS; i++)
        for (int j = 0; j < i; j++) {
            double apart[3];
            for (int axis = 0; axis < 3; axis++) apart[axis] = position[j][axis] - position[i][axis];
            double squared = dot(apart, apart) + SOFTENING, pull = STAR_MASS / (squared * sqrt(squared));
            for (int axis = 0; axis < 3; axis++) {
                acceleration[i][axis] += pull * apart[axis];
                acceleration[j][axis] -= pull * apart[axis];
            }
        }
}

static void advance(void) {
    for (int i = 0; i < STARS; i++)
        for (int axis = 0; axis < 3; axis++) {
            velocity[i][axis] += TIME_STEP * acceleration[i][axis];
            position[i][axis] += TIME_STEP * velocity[i][axis];
        }
}

// Follows one star through a smooth model of the cluster, to find the farthest shell that it will reach.
static int farthest_shell(int star) {
    double x[3], v[3], farthest = 0;
    for (int axis = 0; axis < 3; axis++) x[axis] = position[star][axis], v[axis] = velocity[star][axis];
    for (int step = 0; step < 450; step++) {
        double squared = dot(x, x), pull = 1 / ((squared + 0.5) * sqrt(squared + 0.5));
        for (int axis = 0; axis < 3; axis++) x[axis] += 0.02 * (v[axis] -= 0.02 * pull * x[axis]);
        if (squared > farthest) farthest = squared;
    }
    return fmin(4 * sqrt(farthest), SHELLS - 1);
}

static void survey_orbits(void) {
#pragma omp parallel for
    for (int i = 0; i < STARS; i++) {
#pragma omp critical
        orbits_in_shell[farthest_shell(i)]++;
    }
}

int main(void) {
    double start = omp_get_wtime();
    scatter_stars();
    for (int step = 0; step < STEPS; step++) {
        pull_of_halo();
        pull_of_stars();
        advance();
        survey_orbits();
    }
    printf("orbits by shell:");
    for (int shell = 0; shell < SHELLS; shell++) printf(" %ld", orbits_in_shell[shell]);
    printf("\n%.2f s on %d threads\n", omp_get_wtime() - start, omp_get_max_threads());
}
