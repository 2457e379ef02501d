// A league on the host. The totals do not depend on how many teams and threads the runtime grants.
#include "work.h"

static FRAME void share(void) {
#pragma omp parallel for // @parallel
    for (int i = 0; i < 2; i++) burn(30);
}

static FRAME void league(void) {
#pragma omp teams distribute num_teams(2) // @teams
    for (int i = 0; i < 2; i++) {
        burn(40);
        share();
    }
}

int main(void) {
    league();
    burn(40);
}
