// Linked statically, so that no library can be preloaded into it.
#include "work.h"

int main(void) { burn(300); }
