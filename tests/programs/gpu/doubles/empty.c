// A library that is nothing but its name.
int unused;
